// SPDX-License-Identifier: GPL-3.0-or-later
#include "flashes.h"
#include "cells.h"
#include "statistics.h"
#include "support.h"

#include <numeric>

namespace gr::specsense
{
namespace
{

// A cell counts for at most 3 times its mean, so that no narrow signal lifts a slice.
constexpr float MOST_CELL_RATIO = 3;
// A slice is lifted at 1.5 dB over the usual one. For 32 cells, that is 4.5 deviations.
constexpr float LIFTED_RATIO = 1.4f;
constexpr int LEAST_CELLS = 32, LEAST_ROWS = 8;
// A pulse that is shorter than a window shows in up to three, and two may follow closely.
constexpr int MOST_ROWS = 4;
// Cells that are usually 3 dB over the floor hold another signal, which says nothing.
constexpr float QUIET_RATIO = 2;
// Nine tenths of its power take half of the span, and its mean SNR is 2 dB or more.
constexpr double WIDTH_TAIL = 0.05, LEAST_SPAN_SHARE = 0.5, LEAST_SNR = 1.5;
// 30 dB under a signal that is on at the time, it may be that one's key click.
constexpr float CLICK_SHARE = 1e-3f;
constexpr float LEAST_EVIDENCE = 6.9f; // The model calls the band busy at a rate of 1e-3

VECTORISED float capped_sum(const float* cells, const float* weights, int count)
{
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int c = 0; c < count; c++)
        sum += std::min(cells[c] * weights[c], MOST_CELL_RATIO);
    return sum;
}

} // namespace

void flash_finder::find_lifted_rows(const frame_inputs& frame, bin_range cells)
{
    const int count = cell_count(frame.size);
    d_weights.resize(count);
    cell_means(frame.spectrum, frame.size, d_weights.data());
    for (float& weight : d_weights)
        weight = 1 / weight;
    std::vector<float> sums;
    for (int row = 0; row < d_rows; row++)
        sums.push_back(capped_sum(frame.slices + row * count + cells.first,
                                  d_weights.data() + cells.first,
                                  cells.size()));
    std::vector<float> ordered = sums;
    const float least = LIFTED_RATIO * quantile(ordered, 0.4f);
    d_lifted.clear();
    for (const float sum : sums)
        d_lifted.push_back(sum > least);
}

std::optional<burst> flash_finder::measure(frame_view& view,
                                           const frame_inputs& frame,
                                           bin_range rows,
                                           bin_range cells)
{
    const int count = cell_count(frame.size);
    const bin_range bins{CELL_BINS * cells.first, CELL_BINS * cells.end};
    std::vector<float> excess(bins.size()), by_row(rows.size()), quiet_cells;
    float strongest = 0;
    for (int c = cells.first; c < cells.end; c++) {
        const bool is_quiet =
            d_usual[c] < QUIET_RATIO * frame.floor[CELL_BINS * c + CELL_BINS / 2];
        float sum = 0;
        for (int row = rows.first; row < rows.end; row++) {
            const float power = frame.slices[row * count + c];
            strongest = std::max(strongest, power);
            by_row[row - rows.first] += is_quiet ? power - d_usual[c] : 0;
            sum += (power - d_usual[c]) * view.row_length_s(row);
        }
        if (is_quiet) {
            std::fill_n(excess.begin() + CELL_BINS * (c - cells.first), CELL_BINS, sum);
            quiet_cells.push_back(sum);
        }
    }
    const auto [low, high] = occupied(excess.data(), bins, WIDTH_TAIL);
    if (quiet_cells.size() < LEAST_SPAN_SHARE * cells.size() ||
        high - low < LEAST_SPAN_SHARE * bins.size())
        return {};

    // It is taken to be as long as a pulse of its peak power and its energy.
    const float peak = *std::max_element(by_row.begin(), by_row.end());
    burst flash;
    double middle_s = 0;
    for (int row = rows.first; row < rows.end; row++) {
        const double on_s =
            std::max(by_row[row - rows.first], 0.0f) / peak * view.row_length_s(row);
        flash.on_s += on_s;
        middle_s +=
            on_s * (view.row_begin(row) - view.begin() + view.row_length_s(row) / 2);
    }
    middle_s /= flash.on_s;
    if (!(quantile(quiet_cells, 0.5f) > CLICK_SHARE * strongest * flash.on_s))
        return {};
    for (float& value : excess)
        value /= flash.on_s;
    flash.spectrum.add(view, bins, excess.data(), flash.on_s);
    flash.start =
        view.begin().towards(view.end(), (middle_s - flash.on_s / 2) / view.length_s());
    flash.end =
        view.begin().towards(view.end(), (middle_s + flash.on_s / 2) / view.length_s());
    flash.step_s = view.row_length_s(rows.first);
    flash.is_real = flash.snr() > LEAST_SNR &&
                    view.evidence(flash.spectrum.edges().bins()) > LEAST_EVIDENCE;
    return flash;
}

std::vector<burst> flash_finder::find(frame_view& view, const frame_inputs& frame)
{
    d_rows = slicing{int(frame.header.fft_count)}.count() + 1;
    const bin_range cells{(view.watched().first + CELL_BINS - 1) / CELL_BINS,
                          view.watched().end / CELL_BINS};
    if (!frame.slices || d_rows < LEAST_ROWS || cells.size() < LEAST_CELLS)
        return {};
    find_lifted_rows(frame, cells);
    if (std::find(d_lifted.begin(), d_lifted.end(), true) == d_lifted.end())
        return {};

    const int count = cell_count(frame.size);
    const int usual_rows = std::count(d_lifted.begin() + 1, d_lifted.end(), false);
    d_usual.assign(count, 0);
    for (int row = 1; row < d_rows; row++)
        for (int c = 0; !d_lifted[row] && c < count; c++)
            d_usual[c] += frame.slices[row * count + c] / usual_rows;
    std::vector<burst> flashes;
    d_taken.assign(d_rows, false);
    // What touches either end of the frame may be part of something longer.
    for (int first = 1; first < d_rows; first++) {
        if (!d_lifted[first] || d_lifted[first - 1])
            continue;
        const bin_range rows{
            first,
            int(std::find(d_lifted.begin() + first, d_lifted.end(), false) -
                d_lifted.begin())};
        if (rows.end == d_rows || rows.size() > MOST_ROWS ||
            (first == 1 && !frame.header.has_boundary))
            continue;
        if (auto flash = measure(view, frame, rows, cells)) {
            std::fill(d_taken.begin() + rows.first, d_taken.begin() + rows.end, true);
            flashes.push_back(std::move(*flash));
        }
    }
    return flashes;
}

frame_inputs flash_finder::without_flashes(const frame_inputs& frame)
{
    const int count = cell_count(frame.size);
    const slicing rows{int(frame.header.fft_count)};
    d_spectrum.assign(frame.spectrum, frame.spectrum + frame.size);
    d_slices.assign(frame.slices, frame.slices + d_rows * count);
    for (int c = 0; c < count; c++) {
        float before = 0, after = 0;
        for (int row = 1; row < d_rows; row++) {
            float& power = d_slices[row * count + c];
            before += power * rows.ffts(row - 1);
            power = d_taken[row] ? d_usual[c] : power;
            after += power * rows.ffts(row - 1);
        }
        for (int k = CELL_BINS * c; k < cell_end(c, frame.size); k++)
            d_spectrum[k] *= after / before;
    }
    return {frame.header,
            frame.size,
            frame.scores,
            d_spectrum.data(),
            frame.floor,
            d_slices.data()};
}

} // namespace gr::specsense
