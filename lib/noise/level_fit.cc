// SPDX-License-Identifier: GPL-3.0-or-later
#include "level_fit.h"
#include "cells.h"
#include "quiet_spectrum.h"
#include "support.h"
#include <gnuradio/specsense/slices.h>

#include <cmath>

namespace gr::specsense
{
namespace
{

constexpr int MAX_PARTS = 32;
// A bin or a part that stands 3 dB above the floor holds a signal, not the level.
constexpr float SIGNAL_RATIO = 2;
constexpr float LEAST_CELL_SHARE = 0.2f; // Of a cell's bins, that must hold noise
// Signals only add, so the parts that share the level reach further down than up.
constexpr float BELOW_SIGMAS = 4, ABOVE_SIGMAS = 2.5f;
constexpr float STAYED_SIGMAS = 3, APART_SIGMAS = 3.5f;
// Behind a change of gain, the two sides of the span may differ by this share of it.
constexpr float RISE_TOLERANCE = 0.015f, FALL_TOLERANCE = 0.05f;
// The mean of the lower three quarters of squared deviations is 0.37, give or take 0.16.
constexpr float ASYMMETRY_LIMIT = 0.8f;
// From trough to crest, outside the ends of the span, where noise may fold in.
constexpr float FILTER_RIPPLE = 2 * NEPERS_PER_DB, FOLDING_SHARE = 0.09f;
constexpr float LEVELLED_RATIO = 3; // The roll-off may lower the floor beside a plateau
// A signal that ducks the gain stands this far above all that shows without it.
constexpr float OPPOSED_RATIO = 4;
// A part that rose by less than this share of the rest did not rise with the gain.
constexpr float LEAST_RISE_SHARE = 0.2f;

//! Weights whiten the sums, and fall away where the quiet spectrum holds a signal.
VECTORISED void whiten(const float* __restrict frame,
                       const float* __restrict quiet,
                       const float* __restrict floor,
                       float* __restrict frame_out,
                       float* __restrict quiet_out,
                       int size,
                       float ceiling)
{
    for (int k = 0; k < size; k++) {
        const float weight =
            std::min(1.0f, square(ceiling * floor[k] / quiet[k])) / floor[k];
        frame_out[k] = frame[k] * weight;
        quiet_out[k] = quiet[k] * weight;
    }
}

} // namespace

level_fit::level_fit(int fft_size)
    : d_size(fft_size), d_part_count(std::min(cell_count(fft_size), MAX_PARTS)),
      d_frame_bins(fft_size), d_quiet_bins(fft_size), d_frame_cells(cell_count(fft_size)),
      d_quiet_cells(d_frame_cells)
{
}

void level_fit::weigh_cells(const quiet_spectrum& reference,
                            const float* frame,
                            float averages)
{
    whiten(frame,
           reference.quiet.data(),
           reference.floor.data(),
           d_frame_bins.data(),
           d_quiet_bins.data(),
           d_size,
           SIGNAL_RATIO + 3 / std::sqrt(averages * reference.depth));
    cell_means(d_frame_bins.data(), d_size, d_frame_cells.data());
    cell_means(d_quiet_bins.data(), d_size, d_quiet_cells.data());
}

//! Returns whether enough parts of the passband hold noise to tell the level.
bool level_fit::measure_parts(const quiet_spectrum& reference,
                              float averages,
                              bool all_cells)
{
    const int cells = d_frame_cells.size();
    const bool plateau = reference.shape.has_plateau();
    const auto usable = [&](int c) {
        const int bin = CELL_BINS * c + CELL_BINS / 2;
        const bool wide_signal =
            !plateau &&
            reference.floor[bin] > SIGNAL_RATIO * reference.bridged_floor[bin];
        return all_cells || (d_quiet_cells[c] > LEAST_CELL_SHARE &&
                             !reference.is_held(c) && !wide_signal);
    };
    d_parts.clear();
    for (int p = 0; p < d_part_count; p++) {
        const int first = part_start(p, d_part_count, cells);
        const int end = part_start(p + 1, d_part_count, cells);
        float lowest = INFINITY, frames = INFINITY;
        for (int c = first; c < end; c++)
            if (usable(c)) {
                lowest = std::min(lowest, d_frame_cells[c] / d_quiet_cells[c]);
                frames = std::min(frames, reference.count[CELL_BINS * c]);
            }
        // A cell far above the part's lowest holds a signal that has just come on.
        const float cell_deviation =
            d_spread * std::sqrt(noise_variance(averages / (1 + 1 / frames), CELL_BINS));
        const float highest = SIGNAL_RATIO * lowest * std::exp(4 * cell_deviation);
        float frame_sum = 0, quiet_sum = 0, noise = 0, inverse_frames = 0;
        for (int c = first; c < end; c++)
            if (usable(c) && d_frame_cells[c] <= highest * d_quiet_cells[c]) {
                frame_sum += d_frame_cells[c];
                quiet_sum += d_quiet_cells[c];
                inverse_frames += d_quiet_cells[c] / reference.count[CELL_BINS * c];
                noise += d_quiet_cells[c] *
                         reference.receiver_shape()[CELL_BINS * c + CELL_BINS / 2];
            }
        if (!(frame_sum > 0 && quiet_sum > 0))
            continue;
        const float variance = noise_variance(averages / (1 + inverse_frames / quiet_sum),
                                              std::max(1.0f, CELL_BINS * quiet_sum));
        d_parts.push_back({p,
                           std::log(frame_sum / quiet_sum),
                           std::sqrt(variance + square(SHAPE_TOLERANCE / 2)),
                           noise / quiet_sum});
    }

    d_passband_noise = reference.passband_noise();
    d_lowest_noise = d_passband_noise;
    for (const auto& each : d_parts)
        d_lowest_noise = std::min(d_lowest_noise, each.noise);
    int in_passband = 0;
    for (auto& each : d_parts) {
        each.in_passband = SIGNAL_RATIO * each.noise > d_passband_noise;
        each.responsive = each.in_passband || each.noise > SIGNAL_RATIO * d_lowest_noise;
        in_passband += each.in_passband;
    }
    return in_passband > (all_cells ? 0 : d_part_count / 8);
}

//! The level lies in the lower half of the passband's parts.
float level_fit::common_rise(float start)
{
    d_scratch.clear();
    for (const auto& each : d_parts)
        if (each.in_passband)
            d_scratch.push_back(each.rise);
    const float low = quantile(d_scratch, 0.15f);
    float level = std::clamp(start, low, quantile(d_scratch, 0.5f));
    for (int pass = 0; pass < 3; pass++) {
        float sum = 0, weights = 0;
        for (const auto& each : d_parts) {
            const float sigmas = (each.rise - level) / (d_spread * each.deviation);
            if (each.in_passband && sigmas > -BELOW_SIGMAS && sigmas < ABOVE_SIGMAS) {
                sum += each.rise / square(each.deviation);
                weights += 1 / square(each.deviation);
            }
        }
        level = weights ? sum / weights : low;
    }
    return level;
}

float level_fit::expected_rise(const part& each, const level_change& change) const
{
    const float c = change.converter_noise;
    if (!c)
        return change.followed;
    // The gain scales q - c. `followed` is the change where q is the passband's.
    const float share = std::min((1 - c / each.noise) / (1 - c / d_passband_noise), 1.0f);
    return std::log1p(std::expm1(change.followed) * share);
}

//! Tries a few values from none to all of the noise at the span's lowest point.
void level_fit::fit_converter_noise(level_change& change) const
{
    if (SIGNAL_RATIO * d_lowest_noise > d_passband_noise ||
        std::abs(change.followed) < 2 * SHAPE_TOLERANCE)
        return;
    auto trial = change;
    float least_cost = INFINITY;
    for (const float share : {0.0f, 0.33f, 0.67f, 1.0f}) {
        trial.converter_noise = share * d_lowest_noise;
        float cost = 0;
        for (const auto& each : d_parts)
            if (!each.in_passband)
                cost += square(std::min((each.rise - expected_rise(each, trial)) /
                                            (d_spread * each.deviation),
                                        ABOVE_SIGMAS));
        if (cost < least_cost) {
            least_cost = cost;
            change = trial;
        }
    }
}

//! A receiver's filters are even about DC. A signal's tilt and its echoes are not.
bool level_fit::is_symmetric(float rise, float tolerance_share)
{
    const float tolerance = 2 * (SHAPE_TOLERANCE + tolerance_share * std::abs(rise));
    d_scratch.clear();
    for (const auto& low : d_parts)
        for (const auto& high : d_parts)
            if (low.index < high.index && low.index + high.index == d_part_count - 1 &&
                low.in_passband && high.in_passband)
                d_scratch.push_back(
                    square(low.rise - high.rise) /
                    (square(d_spread) * (square(low.deviation) + square(high.deviation)) +
                     square(tolerance)));
    // The rest may hold signals that came on with the change.
    std::sort(d_scratch.begin(), d_scratch.end());
    const size_t kept = 3 * d_scratch.size() / 4;
    float sum = 0;
    for (size_t i = 0; i < kept; i++)
        sum += d_scratch[i];
    return sum <= ASYMMETRY_LIMIT * kept;
}

//! More gain shows more of the filter, which falls away from DC. An echo climbs again.
bool level_fit::climbs_outward() const
{
    float lowest = INFINITY;
    for (auto low = d_parts.rbegin(); low != d_parts.rend(); ++low)
        for (const auto& high : d_parts) {
            const bool is_pair =
                low->index < high.index && low->index + high.index == d_part_count - 1;
            if (!is_pair || low->index < FOLDING_SHARE * d_part_count)
                continue;
            // One side alone may hold a signal that came on with the change.
            const float rise = std::min(low->rise, high.rise);
            const float margin = APART_SIGMAS * d_spread * high.deviation;
            if (rise > lowest + FILTER_RIPPLE + margin)
                return true;
            lowest = std::min(lowest, rise);
        }
    return false;
}

bool level_fit::is_opposed(const quiet_spectrum& reference,
                           const float* frame,
                           float rise)
{
    cell_means(frame, d_size, d_frame_cells.data());
    cell_means(reference.quiet.data(), d_size, d_quiet_cells.data());
    const auto& ducked = rise > 0 ? d_quiet_cells : d_frame_cells;
    const auto& open = rise > 0 ? d_frame_cells : d_quiet_cells;
    return *std::max_element(ducked.begin(), ducked.end()) >
           OPPOSED_RATIO * *std::max_element(open.begin(), open.end());
}

level_change
level_fit::compare(const quiet_spectrum& reference, const float* frame, float averages)
{
    const float last = reference.last_level();
    d_spread = reference.spread();
    level_change change;
    change.typical = change.followed = last;
    weigh_cells(reference, frame, averages);
    if (!measure_parts(reference, averages, false) &&
        !measure_parts(reference, averages, true))
        return change;
    const float rise = change.typical = common_rise(last);
    const bool wandered = std::abs(rise) < WANDER_LIMIT;
    change.passband_noise = d_passband_noise;
    change.followed = rise;
    if (wandered)
        fit_converter_noise(change);

    // Where part of the span did not move, the gain did not move. In the roll-off, the
    // converter's noise may be all of the lowest part's.
    auto least_responsive = change;
    if (!wandered && SIGNAL_RATIO * d_lowest_noise < d_passband_noise)
        least_responsive.converter_noise = d_lowest_noise;
    int stayed = 0;
    bool plateau_went = false;
    float stayed_sum = 0;
    for (const auto& each : d_parts) {
        const float deviation = d_spread * each.deviation;
        const float sigmas = (each.rise - expected_rise(each, change)) / deviation;
        const float reach =
            std::max(STAYED_SIGMAS * deviation, LEAST_RISE_SHARE * (rise - last));
        const bool unmoved =
            rise > last ? each.rise - last < reach : std::abs(each.rise - last) < reach;
        // A plateau that falls to the level beside it was a signal, and no filter.
        const bool levelled =
            reference.shape.has_plateau() &&
            d_passband_noise * std::exp(rise) < LEVELLED_RATIO * each.noise;
        const bool apart =
            std::abs(each.rise -
                     expected_rise(each, levelled ? change : least_responsive)) >
            APART_SIGMAS * deviation;
        if ((each.responsive || levelled) && unmoved && apart) {
            stayed++;
            plateau_went |= levelled && !each.responsive;
            stayed_sum += std::clamp(each.rise, last - deviation, last + deviation);
        }
        if (sigmas < 0) {
            change.low_squares += square(d_spread * std::max(sigmas, -BELOW_SIGMAS));
            change.low_parts++;
        }
    }
    // One such part is enough where a wrong guess would hide a signal.
    const int needed = rise > WANDER_LIMIT || (plateau_went && !wandered)
                           ? 1
                           : std::max(2, d_part_count / (wandered ? 10 : 16));
    if (wandered && stayed < needed)
        return change;

    change = {level_change::reshaped, rise, last};
    if (stayed >= needed)
        change.followed =
            std::clamp((stayed_sum + last) / (stayed + 1), -WANDER_LIMIT, WANDER_LIMIT);
    else if (rise > 0 ? is_symmetric(rise, RISE_TOLERANCE) && !climbs_outward()
                      : is_symmetric(rise, FALL_TOLERANCE))
        change.kind = rise > 0 ? level_change::rose : level_change::fell;
    change.opposed = !wandered && is_opposed(reference, frame, rise);
    return change;
}

} // namespace gr::specsense
