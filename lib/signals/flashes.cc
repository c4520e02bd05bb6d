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
constexpr int LEAST_CELLS = 32, LEAST_ROWS = 5;
// A pulse that is shorter than a window shows in up to three, and two may follow closely.
constexpr int MOST_ROWS = 4, MOST_EDGE_ROWS = 2;
constexpr float USUAL_QUANTILE = 0.4f;
// Cells that are usually 3 dB over the floor hold another signal, which says nothing.
constexpr float QUIET_RATIO = 2;
// Nine tenths of its power take half of the span, and its mean SNR is 2 dB or more.
constexpr double WIDTH_TAIL = 0.05, LEAST_SPAN_SHARE = 0.5, LEAST_SNR = 1.5;
// Its median cell has a fifth of the mean or more, which two tones do not give.
constexpr float LEAST_TYPICAL_SHARE = 0.2f;
constexpr int CARRIER_CELLS = 2; // These are left out of that mean
// 30 dB under a signal that is on at the time, it may be that one's key click.
constexpr float CLICK_SHARE = 1e-3f;
// A click is too short to measure, has no edges and no carrier. A cell of a random
// spectrum reaches some 6 times the median, and the carrier of ADS-B 20 to 80 times.
constexpr double CLICK_WINDOWS = 1.6, CARRIER_RATIO = 12;
// A carrier falls by 7 dB within three cells, and a lump of a click does not.
constexpr double LINE_RATIO = 5, PASSBAND_SHARE = 0.75;
constexpr int LINE_CELLS = 3;
constexpr float LEAST_EVIDENCE = 6.9f; // The model calls the band busy at a rate of 1e-3

VECTORISED float capped_sum(const float* cells, const float* weights, int count)
{
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int c = 0; c < count; c++)
        sum += std::min(cells[c] * weights[c], MOST_CELL_RATIO);
    return sum;
}

bool fills_passband(const frame_view& view, bin_edges edges)
{
    const bin_range middle{view.size() / 4, 3 * view.size() / 4},
        watched = view.watched();
    const double half = view.noise(middle) / middle.size() / 2;
    const auto passband = std::count_if(view.floor() + watched.first,
                                        view.floor() + watched.end,
                                        [&](float floor) { return floor > half; });
    return edges.high - edges.low > PASSBAND_SHARE * passband;
}

bool has_carrier(const std::vector<float>& energies, float typical)
{
    const int peak =
        std::max_element(energies.begin(), energies.end()) - energies.begin();
    const auto at = [&](int offset) {
        return energies[std::clamp<int>(peak + offset, 0, energies.size() - 1)];
    };
    return at(0) > CARRIER_RATIO * typical &&
           at(0) > LINE_RATIO * std::max(at(-LINE_CELLS), at(LINE_CELLS));
}

double width_without_carrier(std::vector<float> excess, bin_range bins, float typical)
{
    for (float& value : excess)
        value = std::min<float>(value, CARRIER_RATIO * typical);
    const auto [low, high] = occupied(excess.data(), bins, WIDTH_TAIL);
    return high - low;
}

//! It is taken to be as long as a pulse with its peak power and its energy.
burst timed(const frame_view& view, bin_range rows, const std::vector<float>& powers)
{
    const float peak = *std::max_element(powers.begin(), powers.end());
    burst flash;
    double moment = 0;
    for (int row = rows.first; row < rows.end; row++) {
        const double on_s =
            std::max(powers[row - rows.first], 0.0f) / peak * view.row_length_s(row);
        flash.on_s += on_s;
        moment +=
            on_s * (view.row_begin(row) - view.begin() + view.row_length_s(row) / 2);
    }
    const auto at = [&](double offset_s) {
        return view.begin().towards(view.end(),
                                    (moment / flash.on_s + offset_s) / view.length_s());
    };
    flash.start = at(-flash.on_s / 2);
    flash.end = at(flash.on_s / 2);
    flash.step_s = view.row_length_s(rows.first);
    return flash;
}

} // namespace

bool flash_finder::is_quiet(const frame_inputs& frame, int cell) const
{
    return d_usual[cell] < QUIET_RATIO * frame.floor[CELL_BINS * cell + CELL_BINS / 2];
}

float flash_finder::lift_of(const frame_inputs& frame, int row, bin_range cells) const
{
    return capped_sum(frame.slices + row * cell_count(frame.size) + cells.first,
                      d_weights.data() + cells.first,
                      cells.size());
}

void flash_finder::find_lifted_rows(const frame_inputs& frame, bin_range cells)
{
    d_weights.resize(cell_count(frame.size));
    cell_means(frame.spectrum, frame.size, d_weights.data());
    for (float& weight : d_weights)
        weight = 1 / weight;
    std::vector<float> lifts;
    for (int row = 0; row < d_rows; row++)
        lifts.push_back(lift_of(frame, row, cells));
    std::vector<float> ordered = lifts;
    d_least_lift = LIFTED_RATIO * quantile(ordered, USUAL_QUANTILE);
    d_lifted.clear();
    for (const float lift : lifts)
        d_lifted.push_back(lift > d_least_lift);
}

std::optional<burst> flash_finder::measure(frame_view& view,
                                           const frame_inputs& frame,
                                           bin_range rows,
                                           bin_range cells)
{
    const int count = cell_count(frame.size);
    const bin_range bins{CELL_BINS * cells.first, CELL_BINS * cells.end};
    std::vector<float> excess(bins.size()), by_row(rows.size()), energies, quiet_energies;
    float strongest = 0;
    for (int c = cells.first; c < cells.end; c++) {
        const bool quiet = is_quiet(frame, c);
        float energy = 0;
        for (int row = rows.first; row < rows.end; row++) {
            const float power = frame.slices[row * count + c];
            strongest = std::max(strongest, power);
            by_row[row - rows.first] += quiet ? power - d_usual[c] : 0;
            energy += (power - d_usual[c]) * view.row_length_s(row);
        }
        energies.push_back(energy);
        if (quiet) {
            std::fill_n(
                excess.begin() + CELL_BINS * (c - cells.first), CELL_BINS, energy);
            quiet_energies.push_back(energy);
        }
    }
    if (quiet_energies.size() < LEAST_SPAN_SHARE * cells.size())
        return {};
    const float typical = quantile(quiet_energies, 0.5f);
    if (!(width_without_carrier(excess, bins, typical) > LEAST_SPAN_SHARE * bins.size()))
        return {};

    burst flash = timed(view, rows, by_row);
    const bool is_modulated = has_carrier(energies, typical);
    std::partial_sort(energies.begin(),
                      energies.begin() + CARRIER_CELLS,
                      energies.end(),
                      std::greater());
    const float mean =
        std::accumulate(energies.begin() + CARRIER_CELLS, energies.end(), 0.0f) /
        energies.size();
    if (typical < LEAST_TYPICAL_SHARE * mean ||
        !(typical > CLICK_SHARE * strongest * flash.on_s))
        return {};
    for (float& value : excess)
        value /= flash.on_s;
    flash.spectrum.add(view, bins, excess.data(), flash.on_s);
    // Where clicks were blanked that outweigh it, it is what is left of one.
    const bool is_click =
        !is_modulated && (view.blanked_energy() > flash.spectrum.energy() ||
                          (flash.on_s < CLICK_WINDOWS / view.bin_hz() &&
                           fills_passband(view, flash.spectrum.edges())));
    flash.is_real = !is_click && flash.snr() > LEAST_SNR &&
                    view.evidence(flash.spectrum.edges().bins()) > LEAST_EVIDENCE;
    return flash;
}

void flash_finder::learn_usual(const frame_inputs& frame)
{
    const int count = cell_count(frame.size);
    const int usual_rows = std::count(d_lifted.begin() + 1, d_lifted.end(), false);
    d_usual.assign(count, 0);
    for (int row = 1; row < d_rows; row++)
        for (int c = 0; !d_lifted[row] && c < count; c++)
            d_usual[c] += frame.slices[row * count + c] / usual_rows;
}

std::vector<burst> flash_finder::find(frame_view& view, const frame_inputs& frame)
{
    const bin_range cells{(view.watched().first + CELL_BINS - 1) / CELL_BINS,
                          view.watched().end / CELL_BINS};
    const int row_count = slicing{int(frame.header.fft_count)}.count() + 1;
    auto pending = std::exchange(d_pending, std::nullopt);
    const bool follows_on = frame.header.has_boundary && d_rows == row_count;
    d_rows = row_count;
    d_has_taken = false;
    if (!frame.slices || d_rows < LEAST_ROWS || cells.size() < LEAST_CELLS)
        return {};

    // What touched the last frame's end was a flash, unless it goes on.
    std::vector<burst> flashes;
    const bool ended_lifted = follows_on && !d_lifted.empty() && d_lifted.back();
    const bool has_tail =
        pending && follows_on && lift_of(frame, MOST_EDGE_ROWS, cells) < d_least_lift;
    if (has_tail && pending->is_real)
        flashes.push_back(std::move(*pending));
    find_lifted_rows(frame, cells);
    if (std::find(d_lifted.begin(), d_lifted.end(), true) == d_lifted.end())
        return flashes;

    learn_usual(frame);
    d_taken.assign(d_rows, false);
    for (int first = !frame.header.has_boundary; first < d_rows; first++) {
        if (!d_lifted[first] || (first && d_lifted[first - 1]))
            continue;
        const bin_range rows{
            first,
            int(std::find(d_lifted.begin() + first, d_lifted.end(), false) -
                d_lifted.begin())};
        const bool at_start = !first || (first == 1 && !frame.header.has_boundary),
                   at_end = rows.end == d_rows;
        std::optional<burst> flash;
        if (rows.size() <= (at_end ? MOST_EDGE_ROWS : std::min(MOST_ROWS, d_rows / 2)) &&
            !(at_start && (ended_lifted || !follows_on)))
            flash = measure(view, frame, rows, cells);
        if (!flash && !(at_start && has_tail))
            continue;
        std::fill(d_taken.begin() + rows.first, d_taken.begin() + rows.end, true);
        d_has_taken = true;
        if (at_end)
            d_pending = std::move(flash);
        else if (flash && flash->is_real)
            flashes.push_back(std::move(*flash));
    }
    return flashes;
}

//! A cell's power in a row, had there been no flash.
float flash_finder::cleaned(const frame_inputs& frame, int row, int cell) const
{
    const auto power = [&](int at) {
        return frame.slices[at * cell_count(frame.size) + cell];
    };
    const auto is_taken = [&](int at) { return at >= 0 && at < d_rows && d_taken[at]; };
    // A flash's carrier shows in the rows beside it too.
    if (is_quiet(frame, cell))
        return is_taken(row) ? d_usual[cell]
               : is_taken(row - 1) || is_taken(row + 1)
                   ? std::min(power(row), QUIET_RATIO * d_usual[cell])
                   : power(row);
    if (!is_taken(row))
        return power(row);
    int before = row, after = row;
    while (is_taken(before))
        before--;
    while (is_taken(after))
        after++;
    return std::min(
        power(row),
        std::max(before < 0 ? 0 : power(before), after < d_rows ? power(after) : 0));
}

frame_inputs flash_finder::without_flashes(const frame_inputs& frame)
{
    const int count = cell_count(frame.size);
    const slicing rows{int(frame.header.fft_count)};
    d_spectrum.assign(frame.spectrum, frame.spectrum + frame.size);
    d_slices.resize(d_rows * count);
    for (int c = 0; c < count; c++) {
        float before = 0, after = 0;
        for (int row = 0; row < d_rows; row++) {
            const int ffts = row ? rows.ffts(row - 1) : 0;
            d_slices[row * count + c] = cleaned(frame, row, c);
            before += frame.slices[row * count + c] * ffts;
            after += d_slices[row * count + c] * ffts;
        }
        for (int k = CELL_BINS * c; k < cell_end(c, frame.size) && before > 0; k++)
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
