// SPDX-License-Identifier: GPL-3.0-or-later
#include "key_timer.h"
#include "statistics.h"

namespace gr::specsense
{
namespace
{

// The sum passes this by chance in under one try in a million.
constexpr double TURNING_EVIDENCE = 14;
// A level is measured with an error. Testing for less keeps a faint signal whole.
constexpr double TESTED_SHARE = 0.7;
// The level is a mean over enough time for this evidence, which gives it within 10%.
constexpr double LEVEL_EVIDENCE = 50;
// A window spreads an edge over up to three steps.
constexpr int RAMP_STEPS = 3;
// Only if a step has under 15% of the power does the edge reach into the one before.
constexpr double FULL_SHARE = 0.5, TAPER_SHARE = 0.15;
// It is keyed if one step is higher than chance allows, or two running are 15 dB down.
constexpr float KEYED_SIGMAS = 4;
constexpr double OFF_SHARE = 0.03;

} // namespace

double on_level(const std::vector<power_step>& steps)
{
    double sum = 0, length_s = 0;
    const power_step* peak = &steps.front();
    for (const auto& step : steps) {
        sum += step.excess * step.length_s();
        length_s += step.length_s();
        peak = step.excess > peak->excess ? &step : peak;
    }
    const double mean = sum / length_s;
    const float chance = noise_quantile(1 / std::sqrt(peak->looks), KEYED_SIGMAS);
    const auto is_off = [&](const power_step& a, const power_step& b) {
        return std::max(a.excess, b.excess) + a.noise < OFF_SHARE * mean;
    };
    if (peak->excess + peak->noise < chance * (mean + peak->noise) &&
        std::adjacent_find(steps.begin(), steps.end(), is_off) == steps.end())
        return mean;
    // The mean of the steps that are over half of that same mean.
    double level = peak->excess;
    for (int pass = 0; pass < 3; pass++) {
        double on_sum = 0, count = 0;
        for (const auto& step : steps)
            if (step.excess >= FULL_SHARE * level)
                on_sum += step.excess, count++;
        level = count ? on_sum / count : level;
    }
    return level;
}

void key_timer::set_level(double level)
{
    d_level = level;
    d_followed_s = 0;
}

bool key_timer::is_half_turned() const { return d_doubt > TURNING_EVIDENCE / 2; }

//! Steps count only once they are known to be on, but then all do, so there is no bias.
void key_timer::follow_level(double memory_s)
{
    d_followed_s += d_pending_s;
    const double span_s =
        std::max(memory_s, d_response_s * LEVEL_EVIDENCE / TURNING_EVIDENCE);
    const double weight = d_pending_s / std::min(span_s, d_followed_s + memory_s / 2);
    d_level += std::min(weight, 1.0) *
               (std::max(d_pending_sum / d_pending_s, d_level / 4) - d_level);
    d_pending_sum = d_pending_s = 0;
}

//! An edge lies as far into its steps as they lack power. `share` is of the level.
void key_timer::move_rise(const power_step& step, double share, bool starts)
{
    if (starts) {
        d_rise = step.begin;
        d_ramp_steps = 0;
        d_last_share = 0;
    }
    if (d_ramp_steps < RAMP_STEPS && d_last_share < FULL_SHARE) {
        d_rise = step.moved(d_rise, 1 - share);
        d_ramp_steps++;
    } else {
        d_ramp_steps = RAMP_STEPS;
    }
}

void key_timer::move_fall(const power_step& step, double share, bool follows_on)
{
    const bool tapers = follows_on && share < TAPER_SHARE &&
                        step.begin - d_fall < (RAMP_STEPS - 1) * step.length_s();
    d_fall = std::max(step.moved(tapers ? d_fall : step.begin, share), d_rise);
}

bool key_timer::advance(const power_step& step, double leak_share, double memory_s)
{
    const double power = step.excess + step.noise;
    const double on = step.noise + TESTED_SHARE * d_level;
    const double off = step.noise + leak_share * d_level;
    const double contrast = std::log(on / off);
    const double for_on = step.looks * (power * (1 / off - 1 / on) - contrast);
    const double expected = step.looks * (on / off - 1 - contrast);
    d_response_s = step.length_s() * std::max(2.0, TURNING_EVIDENCE / (expected + 1e-9));

    const double share = std::clamp(step.excess / d_level, 0.0, 1.0);
    const double doubt_before = d_doubt;
    const bool was_surely_on = d_on && d_doubt == 0;
    move_rise(step, share, !d_on && d_doubt == 0);
    d_doubt = std::max(0.0, d_doubt + (d_on ? -for_on : for_on));
    d_pending_sum += step.excess * step.length_s();
    d_pending_s += step.length_s();

    const bool turns = d_doubt > TURNING_EVIDENCE;
    if (turns) {
        d_on = !d_on;
        d_evidence += d_on ? d_doubt : 0;
        d_doubt = 0;
    } else if (d_on && d_doubt == 0) {
        d_evidence += for_on - doubt_before;
    }
    const bool is_surely_on = d_on && d_doubt == 0;
    if (is_surely_on || was_surely_on)
        move_fall(step, share, was_surely_on);
    if (is_surely_on && (share > leak_share || turns))
        follow_level(memory_s);
    else if (!d_on && d_doubt == 0)
        d_pending_sum = d_pending_s = 0;
    d_last_share = share;
    return turns;
}

} // namespace gr::specsense
