// SPDX-License-Identifier: GPL-3.0-or-later
#include "image_canceller.h"
#include "statistics.h"
#include "support.h"
#include <gnuradio/specsense/slices.h>

#include <array>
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
// Within an eighth of the span or so, |w|^2 varies by under 8 dB.
constexpr int REGIONS = 10;
constexpr double MOST_VARIATION = 6;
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
      d_partial_imag(d_partial_real), d_products(d_partial_real.size()),
      d_own(cell_count(fft_size)), d_source(d_own)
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
    const int cells = cell_count(d_size);
    // With an even size, the first bin is its own mirror.
    const auto first_bin = [&](int cell) {
        return std::max(CELL_BINS * cell, 1 - d_size % 2);
    };
    for (int c = 0; c < cells; c++) {
        d_own[c] = d_source[c] = 0;
        for (int k = first_bin(c); k < cell_end(c, d_size); k++) {
            d_own[c] += power[k];
            d_source[c] += power[mirror(k)];
        }
    }
    // |w|^2 is at most a cell's power over its mirror's, and varies slowly over the span.
    std::array<double, REGIONS + 2> bounds;
    bounds.fill(INFINITY);
    const auto region = [&](int cell) { return 1 + cell * REGIONS / cells; };
    for (int c = 0; c < cells; c++)
        bounds[region(c)] = std::min(bounds[region(c)], d_own[c] / d_source[c]);

    for (int c = 0; c < cells; c++) {
        const int first = first_bin(c), end = cell_end(c, d_size);
        const double own = d_own[c], source = d_source[c];
        if (!(source > LEAST_REJECTION * own))
            continue;
        std::complex<double> product;
        for (int k = first; k < end; k++)
            product += product_at(k);
        if (std::norm(product) <= least_coherence * own * source)
            continue;
        const auto w = product / source;
        // Splatter is coherent with its source too, but does not follow its shape.
        const auto nearby = bounds.begin() + region(c);
        if (std::norm(w) > MOST_VARIATION * *std::min_element(nearby - 1, nearby + 2))
            continue;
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
