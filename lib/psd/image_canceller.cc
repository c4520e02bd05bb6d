// SPDX-License-Identifier: GPL-3.0-or-later
#include "image_canceller.h"
#include "statistics.h"
#include "support.h"
#include <gnuradio/specsense/slices.h>

#include <cstring>

namespace gr::specsense
{
namespace
{

// The worst receivers' images are 20 dB down. The sidebands of AM on the centre are just
// as coherent, but equal.
constexpr double LEAST_REJECTION = 16;
// Squared coherence, in units of its mean for unrelated noise, which passes this in 2%.
constexpr double LEAST_COHERENCE = 4;
// Sums in single precision cancel no further than this.
constexpr double DEEPEST_CANCELLATION = 1e-6;
constexpr int FFTS_PER_FLUSH = 256;

//! Compilers vectorise a reversal only of whole values, and only in a loop of its own.
VECTORISED void reverse(const char* __restrict in, char* __restrict out, int count)
{
    constexpr size_t BYTES = sizeof(std::complex<float>);
    for (int k = 0; k < count; k++) {
        uint64_t value;
        std::memcpy(&value, in + BYTES * (count - 1 - k), BYTES);
        std::memcpy(out + BYTES * k, &value, BYTES);
    }
}

VECTORISED void add_products(const float* __restrict x,
                             const float* __restrict y,
                             float* __restrict real,
                             float* __restrict imag,
                             int count)
{
    for (int k = 0; k < count; k++) {
        real[k] += x[2 * k] * y[2 * k] - x[2 * k + 1] * y[2 * k + 1];
        imag[k] += x[2 * k] * y[2 * k + 1] + x[2 * k + 1] * y[2 * k];
    }
}

} // namespace

image_canceller::image_canceller(int fft_size)
    : d_size(fft_size), d_mirrored(fft_size), d_partial_real(fft_size / 2 + 1),
      d_partial_imag(d_partial_real), d_products(d_partial_real.size())
{
}

void image_canceller::reset()
{
    std::fill(d_partial_real.begin(), d_partial_real.end(), 0.0f);
    std::fill(d_partial_imag.begin(), d_partial_imag.end(), 0.0f);
    std::fill(d_products.begin(), d_products.end(), 0.0);
    d_unflushed = 0;
}

void image_canceller::add(const std::complex<float>* bins)
{
    const int count = d_size / 2;
    reverse(reinterpret_cast<const char*>(bins + d_size - count),
            reinterpret_cast<char*>(d_mirrored.data()),
            count);
    add_products(reinterpret_cast<const float*>(bins + 1),
                 d_mirrored.data(),
                 d_partial_real.data() + 1,
                 d_partial_imag.data() + 1,
                 count);
    if (++d_unflushed == FFTS_PER_FLUSH)
        flush();
}

void image_canceller::flush()
{
    for (size_t k = 0; k < d_products.size(); k++) {
        d_products[k] += std::complex<double>(d_partial_real[k], d_partial_imag[k]);
        d_partial_real[k] = d_partial_imag[k] = 0;
    }
    d_unflushed = 0;
}

std::complex<double> image_canceller::product_at(int bin) const
{
    const int k = std::abs(bin - d_size / 2);
    return d_products[k] + std::complex<double>(d_partial_real[k], d_partial_imag[k]);
}

void image_canceller::cancel(double* power, float averages)
{
    d_images.clear();
    const double least_coherence =
        std::min(0.7, LEAST_COHERENCE * noise_variance(averages, CELL_BINS));
    for (int c = 0; c < cell_count(d_size); c++) {
        // With an even size, the first bin is its own mirror.
        const int first = std::max(CELL_BINS * c, 1 - d_size % 2);
        const int end = cell_end(c, d_size);
        double own = 0, source = 0;
        for (int k = first; k < end; k++) {
            own += power[k];
            source += power[mirror(k)];
        }
        if (!(source > LEAST_REJECTION * own))
            continue;
        std::complex<double> product;
        for (int k = first; k < end; k++)
            product += product_at(k);
        if (std::norm(product) <= least_coherence * own * source)
            continue;
        const auto w = product / source;
        for (int k = first; k < end; k++)
            power[k] = std::max(power[k] + std::norm(w) * power[mirror(k)] -
                                    2 * (std::conj(w) * product_at(k)).real(),
                                DEEPEST_CANCELLATION * power[k]);
        d_images.push_back({c, float(std::norm(w))});
    }
}

void image_canceller::cancel_in_slice(float* cells, const float* frame_cells) const
{
    const int last = cell_count(d_size) - 1;
    const auto source = [&](int bin) {
        return cells[std::clamp(mirror(bin) / CELL_BINS, 0, last)];
    };
    for (const auto [cell, ratio] : d_images) {
        const int first = CELL_BINS * cell;
        const float image =
            ratio * std::max(source(first), source(first + CELL_BINS - 1));
        // A slice has no C of its own, and an image beats with the noise under it.
        if (image > frame_cells[cell] / 4)
            cells[cell] = frame_cells[cell];
    }
}

} // namespace gr::specsense
