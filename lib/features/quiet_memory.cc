// SPDX-License-Identifier: GPL-3.0-or-later
#include "quiet_memory.h"
#include "noise.h"
#include "squash.h"
#include "support.h"

#include <numeric>

namespace gr::specsense
{
namespace
{

constexpr int CELL_BINS = 4;
constexpr float MAX_COUNT = 64;
// A mean that starts again was chosen for being low, so the next frame outweighs it.
constexpr float RESTART_COUNT = 0.25f;
constexpr float LASTING_FRAMES = 16;
constexpr float LEAST_SHARE = 0.85f;
// Below this share of the peak lies only rounding, whose lines are not signals.
constexpr float DYNAMIC_RANGE = 1e-11f;
// Independent cells in windows of 5 and of 15.
constexpr float NARROW_CELLS = 4, WIDE_CELLS = 11.5f;

VECTORISED void normalise(const float* in, float* out, int size, float scale)
{
    float peak = 0;
#pragma omp simd reduction(max : peak)
    for (int k = 0; k < size; k++)
        peak = in[k] > peak ? in[k] : peak;
    const float least = std::clamp(peak * scale * DYNAMIC_RANGE, 1e-15f, 1e15f);
    for (int k = 0; k < size; k++)
        out[k] = std::min(in[k] * scale + least, 1e15f);
}

VECTORISED void compare(const float* __restrict frame,
                        const float* __restrict quiet,
                        const float* __restrict count,
                        float* __restrict rise,
                        float* __restrict recent,
                        float* __restrict lasting,
                        int size,
                        float averages)
{
    for (int k = 0; k < size; k++) {
        recent[k] += 0.5f * (rise[k] - recent[k]);
        const float variance = (1 + 1 / count[k]) / averages;
        // Dividing by a noisy mean reads high, by about that mean's variance.
        const float ratio = frame[k] / (quiet[k] * (1 + 1 / (averages * count[k] + 1)));
        const float z =
            (ratio - 1) / std::sqrt(variance + SHAPE_TOLERANCE * SHAPE_TOLERANCE);
        rise[k] = squash(std::min(z, 1e15f));
        lasting[k] += (std::min(std::max(z, -3.0f), 3.0f) - lasting[k]) / LASTING_FRAMES;
    }
}

//! Each cell's excess in standard deviations. Cube roots of power are nearly Gaussian.
VECTORISED void cell_excess(const float* __restrict frame,
                            const float* __restrict quiet,
                            const float* __restrict count,
                            float* __restrict excess,
                            float* __restrict slack,
                            int cells,
                            float variance)
{
    for (int c = 0; c < cells; c++) {
        const float *x = frame + CELL_BINS * c, *q = quiet + CELL_BINS * c;
        const float log_ratio = fast_log((x[0] + x[1]) + (x[2] + x[3])) -
                                fast_log((q[0] + q[1]) + (q[2] + q[3]));
        const float t = std::min(std::max(log_ratio, -12.0f), 12.0f) / 24;
        float root = 1 + t * (1 + t * (0.5f + t / 6)); // exp(t), then its 8th power
        root *= root;
        root *= root;
        root *= root;
        const float spread = variance * (1 + root * root / count[CELL_BINS * c]);
        excess[c] = 3 * (root - 1) / std::sqrt(spread);
        slack[c] = SHAPE_TOLERANCE * SHAPE_TOLERANCE / spread;
    }
}

VECTORISED float absorb(const float* __restrict frame,
                        const float* __restrict verdict,
                        float* __restrict quiet,
                        float* __restrict count,
                        float* __restrict lasting,
                        int size)
{
    float total = 0;
#pragma omp simd reduction(+ : total)
    for (int k = 0; k < size; k++) {
        const bool restart = verdict[k] < 0;
        const float learns = verdict[k] == 0;
        const float frames = std::min(count[k] + learns, MAX_COUNT);
        const float mean = quiet[k] + learns * (frame[k] - quiet[k]) / frames;
        quiet[k] = restart ? frame[k] : mean;
        count[k] = restart ? RESTART_COUNT : frames;
        lasting[k] = restart | (verdict[k] > 1) ? 0 : lasting[k];
        total += count[k];
    }
    return total / size;
}

} // namespace

quiet_memory::quiet_memory(int fft_size, gain_knowledge knowledge)
    : frame(fft_size), quiet(fft_size), count(fft_size), floor(fft_size), rise(fft_size),
      recent(fft_size), lasting(fft_size), shape(fft_size),
      d_tracker(fft_size, knowledge), d_excess(fft_size / CELL_BINS), d_slack(d_excess),
      d_trend(d_excess), d_clipped(d_excess), d_verdict(fft_size)
{
}

void quiet_memory::preload(const std::vector<float>& spectrum,
                           float frames,
                           float averages)
{
    quiet = spectrum;
    depth = std::min(frames, MAX_DEPTH);
    d_mean_count = std::min(frames, MAX_COUNT);
    std::fill(count.begin(), count.end(), d_mean_count);
    refit(averages);
}

void quiet_memory::keep_from_falling()
{
    d_least = quiet;
    for (float& least : d_least)
        least *= LEAST_SHARE;
}

void quiet_memory::learn(const float* spectrum, float averages)
{
    const int size = frame.size();
    if (!depth) {
        gain = d_unit = std::accumulate(spectrum, spectrum + size, 0.0) / size;
        normalise(spectrum, frame.data(), size, 1 / d_unit);
        preload(frame, 1, averages);
        return;
    }
    normalise(spectrum, frame.data(), size, 1 / d_unit);
    const float log_level = d_tracker.update(frame.data(),
                                             quiet.data(),
                                             floor.data(),
                                             std::exp(shape.log_level()),
                                             averages / (1 + 1 / d_mean_count));
    gain = d_unit * std::exp(double(log_level));
    normalise(spectrum, frame.data(), size, 1 / gain);
    compare(frame.data(),
            quiet.data(),
            count.data(),
            rise.data(),
            recent.data(),
            lasting.data(),
            size,
            averages);
    judge_cells(averages);
    d_mean_count = absorb(
        frame.data(), d_verdict.data(), quiet.data(), count.data(), lasting.data(), size);
    for (size_t k = 0; k < d_least.size(); k++)
        quiet[k] = std::max(quiet[k], d_least[k]);
    depth = std::min(depth + 1, MAX_DEPTH);
    refit(averages);
}

void quiet_memory::judge_cells(float averages)
{
    const int cells = d_excess.size();
    cell_excess(frame.data(),
                quiet.data(),
                count.data(),
                d_excess.data(),
                d_slack.data(),
                cells,
                noise_variance(averages, CELL_BINS));
    for (int c = 0; c < cells; c++) {
        // Clipped, so that one strong line does not speak for its neighbours.
        const float limit = 4 * std::sqrt(1 + d_slack[c]);
        d_clipped[c] = std::clamp(d_excess[c], -limit, limit);
        d_trend[c] += (d_clipped[c] - d_trend[c]) / LASTING_FRAMES;
    }
    box_smooth(d_clipped, 2, d_narrow);
    box_smooth(d_clipped, 7, d_wide);
    box_smooth(d_trend, 7, d_lasting);

    for (int c = 0; c < cells; c++) {
        const auto signed_square = [&](float excess, float variance) {
            return excess * std::abs(excess) / (variance + d_slack[c]);
        };
        const float own = signed_square(d_excess[c], 1);
        const float narrow = signed_square(d_narrow[c], 1 / NARROW_CELLS);
        const float wide = signed_square(d_wide[c], 1 / WIDE_CELLS);
        // A young mean's own error lasts too, and holding on that would make it stay.
        const float frames = count[CELL_BINS * c];
        const float trend_variance =
            3 * (0.5f / LASTING_FRAMES + 1 / frames) / WIDE_CELLS;
        const bool lasts =
            frames >= LASTING_FRAMES && signed_square(d_lasting[c], trend_variance) > 9;
        const bool hold = own > 16 || narrow > 9 || wide > 9 || lasts;
        // A signal that one frame proves needs no long memory, which would outlast it.
        const bool evident = own > 36 || narrow > 30;
        const bool restart = own < -30 || (own < 4 && std::min(narrow, wide) < -25);
        const int end = c + 1 < cells ? CELL_BINS * (c + 1) : d_verdict.size();
        std::fill(&d_verdict[CELL_BINS * c],
                  d_verdict.data() + end,
                  restart ? -1 : hold + evident);
        if (restart || evident)
            d_trend[c] = 0;
    }
}

void quiet_memory::lower(const float* factors, float averages)
{
    for (size_t k = 0; k < quiet.size(); k++)
        quiet[k] *= factors[k];
    refit(averages);
}

void quiet_memory::noise(float* out) const
{
    // Under a signal that came on later, the quiet spectrum has ripple that the floor
    // lacks.
    const float unit = gain;
    for (size_t k = 0; k < floor.size(); k++)
        out[k] =
            unit * ((d_verdict[k] > 0) & (quiet[k] < 2 * floor[k]) ? quiet[k] : floor[k]);
}

void quiet_memory::refit(float averages)
{
    shape.fit(quiet.data(), averages * std::max(1.0f, d_mean_count));
    shape.floor(floor.data());
}

} // namespace gr::specsense
