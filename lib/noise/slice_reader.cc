// SPDX-License-Identifier: GPL-3.0-or-later
#include "slice_reader.h"
#include "cells.h"
#include "fast_math.h"
#include "statistics.h"
#include "support.h"

#include <array>
#include <utility>

namespace gr::specsense
{
namespace
{

// A slice's level is the mean of its cells' ratios within these limits, so that it takes
// much of the span to move it.
constexpr float LOWEST_RATIO = 0.3f, HIGHEST_RATIO = 2.5f;
// The level when half of the span has gone quiet is 0.65.
constexpr float PAUSE_LEVEL = 0.75f, PAUSE_SIGMAS = 3;
// Slices within 2 dB of the quietest are pauses too. One that is 4.5 dB down is deep.
constexpr float PAUSE_RANGE = 2 * NEPERS_PER_DB, DEEP_PAUSE = -4.5f * NEPERS_PER_DB;
constexpr float USUAL_PEAK_SIGMAS = 2; // The highest of 15 to 31 Gaussian values
// So that one strong cell does not speak for its neighbours.
constexpr float CLIP_SIGMAS = 6;
// A cell this far above the mean, just before the frame, held a burst.
constexpr float BURST_RATIO = 3;
// A signal that is switched in the middle of a Hann window puts 1 / (118 d^2) of its
// density in a cell d away. That is exponentially distributed, so allow six times more.
constexpr float SPLATTER_SHARE = 6.0f / 118;
// Sums of exponentials of these lengths, over their squares, are close to 0.72 / d^2.
constexpr std::array<float, 4> SPLATTER_CELLS = {1, 4, 16, 64};

struct slice_level {
    float limited, log_mean;

    //! A low level is as likely a wide signal's pause, which says nothing of other cells.
    float common() const { return std::max({1.0f, limited, std::exp(log_mean)}); }
};

VECTORISED slice_level divide(const float* __restrict slice,
                              const float* __restrict mean,
                              float* __restrict ratios,
                              int cells)
{
    float limited = 0, logs = 0;
#pragma omp simd reduction(+ : limited, logs)
    for (int c = 0; c < cells; c++) {
        const float ratio = std::min(slice[c] / mean[c], 1e12f);
        ratios[c] = ratio;
        limited += std::min(std::max(ratio, LOWEST_RATIO), HIGHEST_RATIO);
        logs += rough_log(ratio);
    }
    return {limited / cells, logs / cells};
}

//! `ratios` and `clipped` are padded at both ends.
VECTORISED void raise_peaks(const float* __restrict ratios,
                            float* __restrict clipped,
                            float* __restrict narrow,
                            float* __restrict wide,
                            float* __restrict span,
                            int cells,
                            float level,
                            float averages)
{
    const auto deviation = [&](int width) {
        return std::sqrt(noise_variance(averages, width * CELL_BINS) +
                         square(SHAPE_TOLERANCE));
    };
    const float ceiling = level * (1 + CLIP_SIGMAS * deviation(1));
    for (int c = -3; c < cells + 3; c++)
        clipped[c] = std::min(ratios[c], ceiling);
    const float per_level = 1 / level, per_narrow = 1 / deviation(2),
                per_wide = 1 / deviation(7);
    const float per_span = 1 / (15 * (1 + USUAL_PEAK_SIGMAS * deviation(15)));
    for (int c = 0; c < cells; c++) {
        const float *r = ratios + c, *x = clipped + c;
        const float two = 0.5f * r[0] + 0.25f * (r[-1] + r[1]);
        const float seven =
            (x[-3] + x[-2] + x[-1] + x[0] + x[1] + x[2] + x[3]) * (1.0f / 7);
        float fifteen = 0;
#pragma GCC unroll 15
        for (int i = -7; i <= 7; i++)
            fifteen += r[i];
        narrow[c] =
            std::max(narrow[c], (two * per_level - 1) * per_narrow - USUAL_PEAK_SIGMAS);
        wide[c] =
            std::max(wide[c], (seven * per_level - 1) * per_wide - USUAL_PEAK_SIGMAS);
        span[c] = std::max(span[c], fifteen * per_span);
    }
}

} // namespace

slice_reader::slice_reader(int fft_size)
    : d_size(fft_size), d_cells(cell_count(fft_size)), d_mean(d_cells),
      d_last_slice(d_cells), d_padded(d_cells + 2 * PADDING), d_clipped(d_padded),
      d_splatter(d_cells)
{
    between.cells.resize(d_cells);
}

void slice_reader::read(const float* slices,
                        const float* spectrum,
                        const frame_header& header)
{
    between.averages = between.count = 0;
    between.unevenness = 1;
    narrow_peak.assign(d_cells, slices ? -INFINITY : 0);
    wide_peak = narrow_peak;
    span_peak.assign(d_cells, 0);
    if (!slices)
        return;
    cell_means(spectrum, d_size, d_mean.data());
    for (float& mean : d_mean)
        mean = std::max(mean, std::numeric_limits<float>::min());

    const slicing rows{int(header.fft_count)};
    d_log_levels.clear();
    d_lowest_level = 1;
    for (int s = 0; s < rows.count(); s++) {
        const auto level =
            divide(slices + (s + 1) * d_cells, d_mean.data(), ratios(), d_cells);
        add_peaks(level.common(), rows.averages(s, header.averages));
        d_log_levels.push_back(level.log_mean);
        d_lowest_level = std::min(d_lowest_level, level.limited);
    }
    if (header.has_boundary) {
        unmask_boundary(slices, slices + d_cells);
        add_peaks(divide(d_splatter.data(), d_mean.data(), ratios(), d_cells).common(),
                  1);
    }
    std::copy_n(slices + rows.count() * d_cells, d_cells, d_last_slice.data());
    for (float& peak : span_peak)
        peak = fast_log(std::max(peak, LOWEST_RATIO));
    find_pauses(slices, header);
}

void slice_reader::add_peaks(float level, float averages)
{
    std::fill_n(d_padded.begin(), PADDING, 1.0f);
    std::fill_n(d_padded.end() - PADDING, PADDING, 1.0f);
    raise_peaks(ratios(),
                d_clipped.data() + PADDING,
                narrow_peak.data(),
                wide_peak.data(),
                span_peak.data(),
                d_cells,
                level,
                averages);
}

//! Leaves in d_splatter the boundary window, less what the frames beside it account for.
void slice_reader::unmask_boundary(const float* boundary, const float* first)
{
    std::fill(d_splatter.begin(), d_splatter.end(), 0.0f);
    std::array<float, SPLATTER_CELLS.size()> decay, weight;
    for (size_t i = 0; i < decay.size(); i++) {
        decay[i] = std::exp(-1 / SPLATTER_CELLS[i]);
        weight[i] = SPLATTER_SHARE / (0.72f * square(SPLATTER_CELLS[i]));
    }
    for (const int way : {1, -1}) {
        std::array<float, SPLATTER_CELLS.size()> tails{};
        for (int c = way > 0 ? 0 : d_cells - 1; c >= 0 && c < d_cells; c += way) {
            const auto [low, high] = std::minmax(d_last_slice[c], first[c]);
            const float switched = high > square(BURST_RATIO) * low ? high : 0;
            for (size_t i = 0; i < tails.size(); i++) {
                d_splatter[c] += weight[i] * tails[i];
                tails[i] = (tails[i] + switched) * decay[i];
            }
        }
    }
    const float last_level =
        divide(d_last_slice.data(), d_mean.data(), ratios(), d_cells).common();
    for (int c = 0; c < d_cells; c++) {
        // A window holds a few times more or less of a burst than the slice before it.
        const float tail = ratios()[c] > BURST_RATIO ? BURST_RATIO * d_last_slice[c] : 0;
        d_splatter[c] = std::max((boundary[c] - tail - d_splatter[c]) / last_level,
                                 std::min(boundary[c], d_mean[c]));
    }
}

void slice_reader::find_pauses(const float* slices, const frame_header& header)
{
    const slicing rows{int(header.fft_count)};
    const float deviation =
        std::sqrt(noise_variance(rows.averages(0, header.averages), d_size));
    const float level_before = std::exchange(d_last_pause_level, NAN);
    if (d_lowest_level > PAUSE_LEVEL - PAUSE_SIGMAS * deviation)
        return;
    const float lowest = *std::min_element(d_log_levels.begin(), d_log_levels.end());
    std::fill(between.cells.begin(), between.cells.end(), 0.0f);
    int found = 0, runs = 0;
    float level_sum = 0, level_squares = 0, next_pause = 0.5f;
    for (int s = 0; s < rows.count(); s++) {
        level_sum += std::exp(d_log_levels[s]);
        level_squares += std::exp(2 * d_log_levels[s]);
        // Another deep pause begins only after a slice that is as high as the mean,
        // nearly.
        if (d_log_levels[s] > -PAUSE_RANGE / 2)
            next_pause = 1;
        else if (d_log_levels[s] < DEEP_PAUSE)
            between.count += std::exchange(next_pause, 0);
        if (d_log_levels[s] > lowest + PAUSE_RANGE)
            continue;
        found++;
        runs += !s || d_log_levels[s - 1] > lowest + PAUSE_RANGE;
        between.averages += rows.averages(s, header.averages);
        for (int c = 0; c < d_cells; c++)
            between.cells[c] += slices[(s + 1) * d_cells + c];
    }
    float level = 0;
    for (float& cell : between.cells) {
        cell /= found;
        level += rough_log(cell) / d_cells;
    }
    between.unevenness = rows.count() * level_squares / square(level_sum);
    between.at_end = d_log_levels.back() < lowest + PAUSE_RANGE;
    between.recur =
        runs > 1 || (header.has_boundary && std::abs(level - level_before) < PAUSE_RANGE);
    d_last_pause_level = level;
}

} // namespace gr::specsense
