// SPDX-License-Identifier: GPL-3.0-or-later
#include "gain_tracker.h"
#include "noise.h"
#include "support.h"

#include <cmath>
#include <numeric>

namespace gr::specsense
{
namespace
{

constexpr int MAX_PARTS = 32;
constexpr int MOST_HELD_FRAMES = 32;
constexpr int LASTING_FALL_FRAMES = 8;
constexpr float WANDER_LIMIT = 2.5f * NEPERS_PER_DB;
constexpr float FIXED_GAIN_LIMIT = 1.0f * NEPERS_PER_DB;

struct weighted_sums {
    float frame, quiet;
};

//! Weights whiten the sums, and keep the quiet spectrum's lines from ruling them.
VECTORISED weighted_sums whitened_sums(const float* frame,
                                       const float* quiet,
                                       const float* floor,
                                       int count)
{
    float frame_sum = 0, quiet_sum = 0;
#pragma omp simd reduction(+ : frame_sum, quiet_sum)
    for (int k = 0; k < count; k++) {
        const float weight = 1 / std::max(floor[k], 0.25f * quiet[k]);
        frame_sum += frame[k] * weight;
        quiet_sum += quiet[k] * weight;
    }
    return {frame_sum, quiet_sum};
}

} // namespace

gain_tracker::gain_tracker(int fft_size, gain_knowledge knowledge)
    : d_size(fft_size), d_knowledge(knowledge),
      d_rise(std::clamp(fft_size / 8, 8, MAX_PARTS)), d_was_raised(d_rise.size())
{
}

void gain_tracker::measure(const float* frame,
                           const float* quiet,
                           const float* floor,
                           float level)
{
    const int parts = d_rise.size();
    d_noise_rise.clear();
    for (int p = 0; p < parts; p++) {
        const int first = part_start(p, parts, d_size);
        const int count = part_start(p + 1, parts, d_size) - first;
        const auto sums =
            whitened_sums(frame + first, quiet + first, floor + first, count);
        d_rise[p] = std::log(sums.frame / sums.quiet);
        const bool holds_signal =
            sums.quiet > 2 * count || floor[first + count / 2] > 4 * level;
        if (!holds_signal && !d_was_raised[p])
            d_noise_rise.push_back(d_rise[p]);
    }
    if (d_noise_rise.size() < d_rise.size() / 6 + 1)
        d_noise_rise = d_rise;
}

float gain_tracker::plateau(float deviation)
{
    // Signals only add, so the level lies in the lower half; start where it last was.
    d_scratch = d_noise_rise;
    const float low = quantile(d_scratch, 0.15f);
    float level = std::clamp(d_level, low, quantile(d_scratch, 0.5f));
    for (int pass = 0; pass < 3; pass++) {
        float sum = 0;
        int count = 0;
        for (const float rise : d_noise_rise) {
            const bool near =
                rise > level - 4 * deviation && rise < level + 2.5f * deviation;
            sum += near ? rise : 0;
            count += near;
        }
        level = count ? sum / count : low;
    }
    return level;
}

bool gain_tracker::is_flat(const std::vector<float>& rise, float deviation)
{
    d_scratch = rise;
    const float most = quantile(d_scratch, 0.7f);
    if (quantile(d_scratch, 0) < most - 4.5f * deviation)
        return false;
    box_smooth(rise, 2, d_scratch);
    return quantile(d_scratch, 0) > most - 3 * deviation;
}

bool gain_tracker::keeps_shape(float deviation, bool large_rise)
{
    // Tested afresh in every frame, a nearly flat signal would pass sooner or later.
    if (!large_rise || d_held_rise.size() != d_noise_rise.size())
        d_held_frames = 0;
    d_held_frames = std::min(d_held_frames + 1, MOST_HELD_FRAMES);
    d_held_rise.resize(d_noise_rise.size());
    for (size_t p = 0; p < d_held_rise.size(); p++)
        d_held_rise[p] += (d_noise_rise[p] - d_held_rise[p]) / d_held_frames;
    const float held_deviation = deviation * std::sqrt(0.15f + 0.85f / d_held_frames);
    const bool kept = is_flat(d_held_rise, held_deviation);
    if (kept || !large_rise)
        d_held_frames = 0;
    return kept;
}

float gain_tracker::update(const float* frame,
                           const float* quiet,
                           const float* floor,
                           float floor_level,
                           float averages)
{
    measure(frame, quiet, floor, floor_level);
    const float bins = float(d_size) / d_rise.size();
    const float deviation =
        std::sqrt(noise_variance(averages, bins) + SHAPE_TOLERANCE * SHAPE_TOLERANCE / 4);
    const float level = plateau(deviation);
    const float step = level - d_anchor;
    const float highest = *std::max_element(d_noise_rise.begin(), d_noise_rise.end());
    // Where part of the span stayed up, a wide signal went off and the gain did not fall.
    const bool gain_moved = step < -WANDER_LIMIT
                                ? highest < level - step / 2
                                : keeps_shape(deviation, step > WANDER_LIMIT);

    const bool fixed = d_knowledge != gain_knowledge::none;
    // With a fixed gain the way back up is a signal, so a passing dip must not be the
    // floor.
    d_low_frames = gain_moved && step < -WANDER_LIMIT
                       ? std::min(d_low_frames + 1, LASTING_FALL_FRAMES)
                       : 0;
    if (fixed
            ? d_knowledge == gain_knowledge::fixed && d_low_frames >= LASTING_FALL_FRAMES
            : gain_moved)
        d_anchor = level;
    if (d_low_frames || std::abs(level - d_anchor) < WANDER_LIMIT)
        d_level = fixed ? std::min(level, d_anchor + FIXED_GAIN_LIMIT) : level;
    else
        d_level = d_anchor;

    // Parts that signals have raised say nothing of the next step, if others remain.
    const auto raised = [&](float rise) { return rise > d_level + 4 * deviation; };
    if (std::count_if(d_rise.begin(), d_rise.end(), raised) < 0.8 * d_rise.size())
        std::transform(d_rise.begin(), d_rise.end(), d_was_raised.begin(), raised);
    return d_level;
}

} // namespace gr::specsense
