// SPDX-License-Identifier: GPL-3.0-or-later
#include "image_canceller.h"
#include "statistics.h"
#include "support.h"
#include <gnuradio/specsense/slices.h>

#include <array>
#include <numeric>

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
// The highest bin of a line holds 0.48 to 0.67 of its power under a Hann window, and
// 0.41 or more under a Blackman-Harris window.
constexpr double LINE_SHARE = 0.35;
// A cell is watched through the pauses of its image, of up to a second or so.
constexpr uint64_t WATCHED_FRAMES = 100;
constexpr double OWN_LINE_RATIO = 1.6; // Speech moves a carrier's power by under 2 dB
constexpr int FFTS_PER_FLUSH = 256;

//! sums[k] += up[k] down[-k], as complex values. Kept in pairs, they need few shuffles.
VECTORISED void add_products(const float* __restrict up,
                             const float* __restrict down,
                             float* __restrict sums,
                             int count)
{
    for (int k = 0; k < count; k++) {
        const float *x = up + 2 * k, *y = down - 2 * k;
        sums[2 * k] += x[0] * y[0] - x[1] * y[1];
        sums[2 * k + 1] += x[0] * y[1] + x[1] * y[0];
    }
}

template <typename T>
T cell_sum(const T* x)
{
    static_assert(CELL_BINS == 8);
    return ((x[0] + x[4]) + (x[2] + x[6])) + ((x[1] + x[5]) + (x[3] + x[7]));
}

using region_bounds = std::array<double, REGIONS + 2>;

int region_of(int cell, int cells) { return 1 + cell * REGIONS / cells; }

//! |w|^2 is at most a cell's power over its mirror's, and varies slowly over the span.
region_bounds bounds_of(const std::vector<double>& own, const std::vector<double>& source)
{
    region_bounds bounds;
    bounds.fill(INFINITY);
    for (size_t c = 0; c < own.size(); c++) {
        double& bound = bounds[region_of(c, own.size())];
        bound = std::min(bound, own[c] / source[c]);
    }
    return bounds;
}

} // namespace

image_canceller::image_canceller(int fft_size)
    : d_size(fft_size), d_partial(fft_size / 2 + 1), d_products(d_partial.size()),
      d_own(cell_count(fft_size)), d_source(d_own), d_own_lines(d_own),
      d_ratios(d_own.size())
{
}

void image_canceller::reset()
{
    std::fill(d_partial.begin(), d_partial.end(), std::complex<float>());
    if (d_flushed)
        std::fill(d_products.begin(), d_products.end(), 0.0);
    d_unflushed = 0;
    d_flushed = false;
    for (auto& [cell, watched] : d_watched)
        watched.slices.start_frame();
}

void image_canceller::forget()
{
    std::fill(d_ratios.begin(), d_ratios.end(), image_ratio{});
    std::fill(d_own_lines.begin(), d_own_lines.end(), 0.0);
    d_watched.clear();
}

void image_canceller::add(const std::complex<float>* bins)
{
    add_products(reinterpret_cast<const float*>(bins + 1),
                 reinterpret_cast<const float*>(bins + d_size - 1),
                 reinterpret_cast<float*>(d_partial.data() + 1),
                 d_size / 2);
    if (++d_unflushed == FFTS_PER_FLUSH)
        flush();
}

void image_canceller::flush()
{
    for (size_t k = 0; k < d_products.size(); k++) {
        d_products[k] += d_partial[k];
        d_partial[k] = 0;
    }
    d_unflushed = 0;
    d_flushed = true;
}

std::complex<double> image_canceller::product_at(int bin) const
{
    const int k = std::abs(bin - d_size / 2);
    return d_products[k] + std::complex<double>(d_partial[k]);
}

void image_canceller::add_to_slice(int slice, const float* power)
{
    for (auto& [cell, watched] : d_watched) {
        const int first = CELL_BINS * cell, last = first + CELL_BINS - 1;
        const int nearest = std::max(first - d_size / 2, d_size / 2 - last);
        std::complex<double> product = cell_sum(&d_partial[nearest]);
        if (d_flushed)
            product = std::accumulate(
                &d_products[nearest], &d_products[nearest] + CELL_BINS, product);
        watched.slices.add(
            slice, {cell_sum(power + first), cell_sum(power + mirror(last)), product});
    }
}

//! Not the cells at the span's ends or on its centre, whose mirrors are not 8 other bins.
bool image_canceller::can_be_watched(int cell) const
{
    return cell > 0 && cell + 1 < cell_count(d_size) && cell != d_size / 2 / CELL_BINS;
}

bool image_canceller::mirror_is_line(const double* power,
                                     int first,
                                     int end,
                                     double source) const
{
    const double* lowest = power + mirror(end - 1);
    return *std::max_element(lowest, lowest + end - first) > LINE_SHARE * source;
}

//! A line that was there before its mirror came on is no image, however coherent.
bool image_canceller::keeps_own_line(const double* power, int cell, bool has_source)
{
    const double *first = power + first_bin(cell), *end = power + cell_end(cell, d_size);
    double& before = d_own_lines[cell];
    if (!has_source) {
        const double peak = std::accumulate(
            first, end, 0.0, [](double a, double b) { return a > b ? a : b; });
        before = peak > LINE_SHARE * d_own[cell] ? d_own[cell] : 0;
    }
    return d_own[cell] < OWN_LINE_RATIO * before && OWN_LINE_RATIO * d_own[cell] > before;
}

void image_canceller::sum_cells(const double* power)
{
    const int last = cell_count(d_size) - 1;
    for (int c = 1; c < last; c++) {
        d_own[c] = cell_sum(power + CELL_BINS * c);
        d_source[c] = cell_sum(power + mirror(CELL_BINS * (c + 1) - 1));
    }
    for (const int c : {0, last}) { // These two may have other than 8 bins
        const int first = first_bin(c), end = cell_end(c, d_size);
        d_own[c] = std::accumulate(power + first, power + end, 0.0);
        d_source[c] =
            std::accumulate(power + mirror(end - 1), power + mirror(first - 1), 0.0);
    }
}

void image_canceller::cancel(double* power, float averages, double frame_s)
{
    d_images.clear();
    d_frames += frame_s > 0;
    const double chance_coherence = noise_variance(averages, CELL_BINS);
    const double least_coherence = std::min(0.7, LEAST_COHERENCE * chance_coherence);
    const int cells = cell_count(d_size);
    sum_cells(power);
    std::optional<region_bounds> bounds; // Most frames have no image to need them

    for (int c = 0; c < cells; c++) {
        const int first = first_bin(c), end = cell_end(c, d_size);
        const double own = d_own[c], source = d_source[c];
        const bool has_source = source > LEAST_REJECTION * own;
        if ((frame_s && keeps_own_line(power, c, has_source)) || !has_source)
            continue;
        std::complex<double> product;
        for (int k = first; k < end; k++)
            product += product_at(k);
        auto w = product / source;
        const double left =
            std::max(own - std::norm(w) * source, DEEPEST_CANCELLATION * own);
        const double variance = chance_coherence * left / source;
        std::optional<std::complex<double>> remembered;
        if (frame_s && std::isnormal(variance) &&
            mirror_is_line(power, first, end, source))
            remembered = d_ratios[c].update({w, variance, source, d_frames, frame_s});
        if (remembered) {
            w = *remembered;
        } else if (std::norm(product) <= least_coherence * own * source) {
            // A station may hide the image from the frame's fit, but not from its pauses.
            if (d_watched.count(c))
                d_images.push_back({c, 0});
            continue;
        }
        // Splatter is coherent with its source too, but does not follow its shape.
        if (!bounds)
            bounds = bounds_of(d_own, d_source);
        const auto nearby = bounds->begin() + region_of(c, cells);
        if (std::norm(w) > MOST_VARIATION * *std::min_element(nearby - 1, nearby + 2))
            continue;
        for (int k = first; k < end; k++)
            power[k] = std::max(power[k] + std::norm(w) * power[mirror(k)] -
                                    2 * (std::conj(w) * product_at(k)).real(),
                                DEEPEST_CANCELLATION * power[k]);
        d_images.push_back({c, w});
    }
}

//! An image beats with the noise under it, so its power alone cannot be taken out.
void image_canceller::flatten(const image& found,
                              float* cells,
                              float frame_cell,
                              int count) const
{
    const int width = cell_count(d_size), first = CELL_BINS * found.cell;
    const int upper = std::clamp(mirror(first) / CELL_BINS, 0, width - 1);
    const int lower = std::clamp(mirror(first + CELL_BINS - 1) / CELL_BINS, 0, width - 1);
    const float ratio = std::norm(found.w);
    for (float* row = cells; row < cells + count * width; row += width)
        if (ratio * std::max(row[upper], row[lower]) > frame_cell / 4)
            row[found.cell] = frame_cell;
}

void image_canceller::cancel_in_slices(float* cells,
                                       const float* frame_cells,
                                       slicing rows,
                                       float averages)
{
    const int width = cell_count(d_size), count = rows.count();
    const slice_layout layout(rows, averages);
    std::array<float, MAX_SLICES> shares;
    for (const auto& found : d_images) {
        flatten(found, cells, frame_cells[found.cell], count);
        if (!can_be_watched(found.cell))
            continue;
        auto& watched = d_watched[found.cell];
        if (found.w != 0.0)
            watched.last_frame = d_frames;
        if (watched.slices.shares(found.w, layout, shares))
            for (int s = 0; s < count; s++)
                cells[s * width + found.cell] = shares[s] * frame_cells[found.cell];
    }
    for (auto each = d_watched.begin(); each != d_watched.end();)
        each = d_frames - each->second.last_frame > WATCHED_FRAMES ? d_watched.erase(each)
                                                                   : std::next(each);
}

} // namespace gr::specsense
