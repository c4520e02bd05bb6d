// SPDX-License-Identifier: GPL-3.0-or-later
#include "click_blanker.h"
#include "fast_math.h"
#include "statistics.h"
#include "support.h"

#include <volk/volk.h>

#include <numeric>

namespace gr::specsense
{
namespace
{

constexpr int BLOCK_SAMPLES = 8;
// Enough that a group's own noise spreads only 3% of a click over the window.
constexpr int WHITENING_BINS = 16;
// A group holds a signal if it is this far above the passband, which is at that quantile.
// A click's own spectrum has Rayleigh lobes, which pass it once in 15,000.
constexpr float SIGNAL_RATIO = 8, PASSBAND_SHARE = 0.7f;
constexpr float KEYING_SHARE = 0.25f; // Of such a group, left after blanking
// Whitening smears this share of the power into the window's tapered ends.
constexpr float SMEARED_SHARE = 0.06f;
// Over the median block. Noise passes the first once in 1e7 blocks, and the second, which
// takes in a click's ringing, once in 50.
constexpr float CLICK_RATIO = 4.5f, RINGING_RATIO = 2;
// A click is this far above the median of the blocks 2 to 5 away. A packet's first block
// is not, since half of those are the packet too.
constexpr float LONE_RATIO = 4;
// ln(power) deviates by 1.28 in a bin, and the window leaves 1 bin in 1.4 independent.
constexpr float LEVEL_DEVIATION = 1.51f;
constexpr float TRIGGER_SIGMAS = 2.5f;
constexpr float LEVEL_WINDOWS = 8;
// Dense clicks are in every window, so their level is the usual one.
constexpr int WATCH_WINDOWS = 8;
// A click that holds this share of its window leaves tails above the noise.
constexpr float OVERWHELMING_SHARE = 0.9f;

VECTORISED float mean_log(const float* power, int count)
{
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int k = 0; k < count; k++)
        sum += rough_log(power[k]);
    return sum / count;
}

//! The mean power in each group of that many complex values.
template <int GROUP>
VECTORISED void
group_powers(const float* __restrict values, float* __restrict out, int groups)
{
    for (int g = 0; g < groups; g++) {
        float sum = 0;
#pragma omp simd reduction(+ : sum)
        for (int i = 0; i < 2 * GROUP; i++)
            sum += square(values[2 * GROUP * g + i]);
        out[g] = sum / GROUP;
    }
}

//! The last weight also serves the bins that are left over.
VECTORISED void weigh(const float* __restrict in,
                      const float* __restrict weights,
                      float* __restrict out,
                      int bins)
{
    const int groups = bins / WHITENING_BINS;
    for (int g = 0; g < groups; g++)
        for (int i = 2 * WHITENING_BINS * g; i < 2 * WHITENING_BINS * (g + 1); i++)
            out[i] = in[i] * weights[g];
    for (int i = 2 * WHITENING_BINS * groups; i < 2 * bins; i++)
        out[i] = in[i] * weights[groups - 1];
}

float* floats(gr_complex* values) { return reinterpret_cast<float*>(values); }

} // namespace

click_blanker::click_blanker(const std::vector<float>& window)
    : d_size(window.size()), d_to_time(d_size, fft_plan::inverse),
      d_to_bins(d_size, fft_plan::forward),
      d_profile(d_size / BLOCK_SAMPLES, SMEARED_SHARE),
      d_weights(d_size / WHITENING_BINS), d_energy(d_profile.size()),
      d_is_click(d_profile.size())
{
    for (size_t n = 0; n < BLOCK_SAMPLES * d_profile.size(); n++)
        d_profile[n / BLOCK_SAMPLES] += square(window[n]) / BLOCK_SAMPLES;
}

void click_blanker::start_frame(bool follows_on)
{
    if (!follows_on)
        d_usual_level = NAN;
    d_watch_windows = std::max(d_watch_windows, 1);
    d_raw_sum = d_clean_sum = 0;
}

void click_blanker::clean(gr_complex* bins, float* power)
{
    const float raw_level = mean_log(power, d_size);
    const float trigger = TRIGGER_SIGMAS * LEVEL_DEVIATION / std::sqrt(float(d_size));
    float level = raw_level, blanked_share = 0;
    if (d_watch_windows || raw_level > d_usual_level + trigger)
        blanked_share = blank(bins);
    d_watch_windows = blanked_share ? WATCH_WINDOWS : std::max(d_watch_windows - 1, 0);
    if (blanked_share) {
        volk_32fc_magnitude_squared_32f(power, bins, d_size);
        level = mean_log(power, d_size);
    }

    float excess = 0;
    if (blanked_share > OVERWHELMING_SHARE && level > d_usual_level + trigger) {
        excess = level - d_usual_level;
        const float scale = std::exp(-excess / 2);
        std::for_each(bins, bins + d_size, [&](gr_complex& bin) { bin *= scale; });
        volk_32fc_magnitude_squared_32f(power, bins, d_size);
    }
    if (std::isnan(d_usual_level))
        d_usual_level = level;
    d_usual_level += (level - d_usual_level) / LEVEL_WINDOWS;
    const double raw_power = std::exp(raw_level);
    d_raw_sum += raw_power;
    d_clean_sum += blanked_share ? std::exp(level - excess) : raw_power;
}

float click_blanker::blank(gr_complex* bins)
{
    group_powers<WHITENING_BINS>(floats(bins), d_weights.data(), d_weights.size());
    if (!std::all_of(d_weights.begin(), d_weights.end(), [](float power) {
            return std::isnormal(power);
        }))
        return 0;
    d_scratch = d_weights;
    const float least_weight =
        1 / std::sqrt(SIGNAL_RATIO * quantile(d_scratch, PASSBAND_SHARE));
    for (float& weight : d_weights)
        weight = 1 / std::sqrt(weight);
    weigh(floats(bins), d_weights.data(), floats(d_to_time.input()), d_size);
    d_to_time.execute();
    const float share = shrink_clicks(d_to_time.output());
    if (!share)
        return 0;
    std::copy_n(d_to_time.output(), d_size, d_to_bins.input());
    d_to_bins.execute();
    // An impulse that is most of a signal's power is that signal's own keying.
    const int groups = d_weights.size();
    d_scratch.resize(groups);
    group_powers<WHITENING_BINS>(floats(d_to_bins.output()), d_scratch.data(), groups);
    for (int g = 0; g < groups; g++)
        if (d_weights[g] < least_weight && d_scratch[g] < KEYING_SHARE * square(d_size))
            return 0;
    // Blanking would smear a signal over its group, so those are left as they are.
    for (int g = 0; g < groups; g++) {
        if (d_weights[g] < least_weight)
            continue;
        const float scale = 1 / (d_weights[g] * d_size);
        const int end = g + 1 < groups ? WHITENING_BINS * (g + 1) : d_size;
        for (int k = WHITENING_BINS * g; k < end; k++)
            bins[k] = d_to_bins.output()[k] * scale;
    }
    return share;
}

bool click_blanker::is_lone(int block) const
{
    const int blocks = d_energy.size();
    int high = 0;
    for (const int distance : {-5, -4, -3, -2, 2, 3, 4, 5})
        high +=
            LONE_RATIO * d_energy[(block + distance + blocks) % blocks] > d_energy[block];
    return high < 4;
}

float click_blanker::shrink_clicks(gr_complex* samples)
{
    const int blocks = d_energy.size();
    group_powers<BLOCK_SAMPLES>(floats(samples), d_energy.data(), blocks);
    const float total = std::accumulate(d_energy.begin(), d_energy.end(), 0.0f);
    for (int b = 0; b < blocks; b++)
        d_energy[b] /= d_profile[b];
    d_scratch.assign(d_energy.begin() + blocks / 4, d_energy.end() - blocks / 4);
    const float noise = quantile(d_scratch, 0.5f);
    for (int b = 0; b < blocks; b++)
        d_is_click[b] = d_energy[b] > CLICK_RATIO * noise && is_lone(b);

    float removed = 0;
    for (int b = 0; b < blocks; b++) {
        const bool beside =
            (b && d_is_click[b - 1]) || (b + 1 < blocks && d_is_click[b + 1]);
        if (!d_is_click[b] && !(beside && d_energy[b] > RINGING_RATIO * noise))
            continue;
        // Down to the noise and not to zero, so that the window keeps its level.
        const float scale = std::sqrt(noise / d_energy[b]);
        for (int n = BLOCK_SAMPLES * b; n < BLOCK_SAMPLES * (b + 1); n++)
            samples[n] *= scale;
        removed += (d_energy[b] - noise) * d_profile[b];
    }
    return removed / total;
}

} // namespace gr::specsense
