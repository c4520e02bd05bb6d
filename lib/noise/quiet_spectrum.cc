// SPDX-License-Identifier: GPL-3.0-or-later
#include "quiet_spectrum.h"
#include "cells.h"
#include "fast_math.h"
#include "slice_reader.h"
#include "support.h"

#include <numeric>

namespace gr::specsense
{
namespace
{

constexpr float MAX_COUNT = 64;
// A mean that starts again was chosen for being low, so the next frame outweighs it.
constexpr float RESTART_COUNT = 0.25f;
constexpr float LASTING_FRAMES = 16;
constexpr float LEAST_BASELINE_SHARE = 0.85f;
// Below this share of the peak lies only rounding, whose lines are not signals.
constexpr float DYNAMIC_RANGE = 1e-11f;
constexpr int FRAMES_PER_FIT = 4; // Once the mean is mature, and moves slowly

// A cell is judged alone, and with its neighbours this far to either side.
constexpr int NARROW_REACH = 1, WIDE_REACH = 3;
// Independent cells in those windows, since adjacent cells share a few bins.
constexpr float NARROW_CELLS = 2.7f, WIDE_CELLS = 6.2f;
// Noise is held in about 1 frame in 400, which biases the mean by under 0.1%.
constexpr float HOLD_CELL_SIGMAS = 4, HOLD_SIGMAS = 3;
// Noise never gets this far, up or down: under once in 1e7 frames.
constexpr float CERTAIN_SIGMAS = 5.5f;
// Heat moves a receiver's floor by tenths of a dB over minutes. So a rise of under 1 dB
// is learned even where it is held, with this time constant.
constexpr float DRIFT_RATIO = 1.26f, DRIFT_S = 20;
// A pause counts where it lies 4.5 dB down: a floor that flutters moves by less.
constexpr float PAUSE_RATIO = 0.35f;

// The spread is a mean over this many frames, starting from three of Gaussian noise.
constexpr float SPREAD_FRAMES = 64, SPREAD_PRIOR_PARTS = 48;
// Its estimate scatters by a tenth, which must not reach the planes.
constexpr float SPREAD_DEAD_BAND = 1.15f, MAX_SPREAD = 4;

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

//! Divides each bin by its level, which is a (q - c) + c over q.
VECTORISED void take_level_out(float* __restrict frame,
                               float* __restrict level,
                               const float* __restrict shape,
                               const float* __restrict quiet,
                               const float* __restrict floor,
                               int size,
                               float a_less_one,
                               float c)
{
    for (int k = 0; k < size; k++) {
        const float q = shape[k] * std::max(1.0f, 0.5f * quiet[k] / floor[k]);
        level[k] = 1 + a_less_one * std::max(1 - c / q, 0.0f);
        frame[k] /= level[k];
    }
}

VECTORISED void compare(const float* __restrict frame,
                        const float* __restrict quiet,
                        const float* __restrict count,
                        float* __restrict rise,
                        float* __restrict recent,
                        float* __restrict lasting,
                        int size,
                        float averages,
                        float spread)
{
    for (int k = 0; k < size; k++) {
        recent[k] += 0.5f * (rise[k] - recent[k]);
        const float variance = (1 + 1 / count[k]) / averages + square(SHAPE_TOLERANCE);
        // Dividing by a noisy mean reads high, by about that mean's variance.
        const float ratio = frame[k] / (quiet[k] * (1 + 1 / (averages * count[k] + 1)));
        const float z = (ratio - 1) / (spread * std::sqrt(variance));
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
        const float log_ratio = fast_log(frame[c]) - fast_log(quiet[c]);
        const float t = std::min(std::max(log_ratio, -12.0f), 12.0f) / 24;
        float root = 1 + t * (1 + t * (0.5f + t / 6)); // exp(t), then its 8th power
        root *= root;
        root *= root;
        root *= root;
        const float spread = variance * (1 + root * root / count[CELL_BINS * c]);
        excess[c] = 3 * (root - 1) / std::sqrt(spread);
        slack[c] = square(SHAPE_TOLERANCE) / spread;
    }
}

} // namespace

quiet_spectrum::quiet_spectrum(int fft_size, float usable_share)
    : frame(fft_size), quiet(fft_size), count(fft_size, 1), floor(fft_size),
      bridged_floor(fft_size), rise(fft_size), recent(fft_size), lasting(fft_size),
      shape(fft_size, usable_share), d_level(fft_size, 1),
      d_verdict(cell_count(fft_size), LEARN), d_frame_cells(d_verdict.size()),
      d_quiet_cells(d_frame_cells), d_mean_ratio(d_verdict.size(), 1),
      d_excess(d_frame_cells), d_slack(d_frame_cells), d_trend(d_frame_cells),
      d_clipped(d_frame_cells)
{
}

quiet_spectrum::quiet_spectrum(int fft_size,
                               const float* spectrum,
                               float averages,
                               float usable_share)
    : quiet_spectrum(fft_size, usable_share)
{
    d_unit = std::accumulate(spectrum, spectrum + fft_size, 0.0) / fft_size;
    to_own_units(spectrum, frame.data());
    quiet = frame;
    refit(averages);
}

quiet_spectrum::quiet_spectrum(const std::vector<float>& residual,
                               const float* measured_floor,
                               float frames,
                               float averages)
    : quiet_spectrum(residual.size())
{
    const int size = residual.size();
    quiet = d_least = residual;
    for (float& least : d_least)
        least *= LEAST_BASELINE_SHARE;
    depth = std::clamp(frames, 1.0f, MAX_DEPTH);
    std::fill(count.begin(), count.end(), std::min(depth, MAX_COUNT));
    d_measured_floor = measured_floor;
    std::vector<float> middle(measured_floor + size / 4,
                              measured_floor + size - size / 4);
    d_passband_noise = quantile(middle, 0.5f);
    refit(averages);
}

void quiet_spectrum::to_own_units(const float* spectrum, float* out) const
{
    normalise(spectrum, out, frame.size(), 1 / d_unit);
}

void quiet_spectrum::look(const float* spectrum,
                          const level_change& change,
                          float averages)
{
    d_change = change;
    to_own_units(spectrum, frame.data());
    take_level_out(frame.data(),
                   d_level.data(),
                   receiver_shape(),
                   quiet.data(),
                   floor.data(),
                   frame.size(),
                   std::expm1(change.followed) /
                       (1 - change.converter_noise / change.passband_noise),
                   change.converter_noise);
    compare(frame.data(),
            quiet.data(),
            count.data(),
            rise.data(),
            recent.data(),
            lasting.data(),
            frame.size(),
            averages,
            d_spread);
    judge_cells(averages);
}

void quiet_spectrum::judge_cells(float averages)
{
    const int cells = d_verdict.size(), size = frame.size();
    cell_means(frame.data(), size, d_frame_cells.data());
    cell_means(quiet.data(), size, d_quiet_cells.data());
    cell_excess(d_frame_cells.data(),
                d_quiet_cells.data(),
                count.data(),
                d_excess.data(),
                d_slack.data(),
                cells,
                square(d_spread) * noise_variance(averages, CELL_BINS));
    for (int c = 0; c < cells; c++) {
        // Clipped, so that one strong line does not speak for its neighbours.
        const float limit = HOLD_CELL_SIGMAS * std::sqrt(1 + d_slack[c]);
        d_clipped[c] = std::clamp(d_excess[c], -limit, limit);
        d_trend[c] += (d_clipped[c] - d_trend[c]) / LASTING_FRAMES;
    }
    box_smooth(d_clipped, NARROW_REACH, d_narrow);
    box_smooth(d_clipped, WIDE_REACH, d_wide);
    box_smooth(d_trend, WIDE_REACH, d_lasting);

    for (int c = 0; c < cells; c++) {
        const auto sigmas = [&](float excess, float variance) {
            return excess / std::sqrt(variance + d_slack[c]);
        };
        const float own = sigmas(d_excess[c], 1);
        const float narrow = sigmas(d_narrow[c], 1 / NARROW_CELLS);
        const float wide = sigmas(d_wide[c], 1 / WIDE_CELLS);
        // A young mean's own error lasts too, and holding on that would make it stay.
        const float frames = count[CELL_BINS * c];
        const float trend_variance =
            3 * (0.5f / LASTING_FRAMES + 1 / frames) / WIDE_CELLS;
        const bool lasts = frames >= LASTING_FRAMES &&
                           sigmas(d_lasting[c], trend_variance) > HOLD_SIGMAS;

        if (own < -CERTAIN_SIGMAS ||
            (own < 2 && std::min(narrow, wide) < -CERTAIN_SIGMAS))
            d_verdict[c] = RESTART;
        else if (std::max(own, narrow) > CERTAIN_SIGMAS)
            d_verdict[c] = EVIDENT;
        else if (own > HOLD_CELL_SIGMAS || std::max(narrow, wide) > HOLD_SIGMAS || lasts)
            d_verdict[c] = HOLD;
        else
            d_verdict[c] = LEARN;
        // A signal that one frame proves needs no long memory, which would outlast it.
        if (d_verdict[c] == RESTART || d_verdict[c] == EVIDENT) {
            d_trend[c] = 0;
            std::fill(&lasting[CELL_BINS * c], lasting.data() + cell_end(c, size), 0.0f);
        }
    }
}

//! The fitted level is a little low. Learned, that would add up against the cells that
//! are held.
float quiet_spectrum::level_of_learners() const
{
    float sum = 1, cells = 1;
    for (size_t c = 0; c < d_verdict.size(); c++)
        if (d_verdict[c] == LEARN && count[CELL_BINS * c] >= LASTING_FRAMES) {
            sum += d_frame_cells[c] / d_quiet_cells[c];
            cells++;
        }
    return sum / cells;
}

void quiet_spectrum::learn(float averages, float frame_s, float level_share)
{
    const int size = frame.size();
    const float drift_share = std::min(frame_s / DRIFT_S, 1 / MAX_COUNT);
    const float per_level = 1 / level_of_learners();
    bool restarted = false;
    for (size_t c = 0; c < d_verdict.size(); c++) {
        const float ratio =
            std::min(d_frame_cells[c] / d_quiet_cells[c], 4 * DRIFT_RATIO);
        d_mean_ratio[c] += (ratio - d_mean_ratio[c]) / LASTING_FRAMES;
        const int first = CELL_BINS * c, end = cell_end(c, size);
        float frames = count[first], share = 0;
        if (d_verdict[c] == RESTART) {
            frames = RESTART_COUNT;
            share = d_mean_ratio[c] = 1;
            restarted = true;
        } else if (d_verdict[c] == LEARN) {
            frames = std::min(frames + 1, MAX_COUNT);
            share = 1 / frames;
        } else if (d_mean_ratio[c] < DRIFT_RATIO && ratio < 2 * DRIFT_RATIO) {
            share = drift_share;
        }
        for (int k = first; k < end; k++) {
            quiet[k] = (1 - share) * quiet[k] + share * per_level * frame[k];
            count[k] = frames;
        }
    }
    for (size_t k = 0; k < d_least.size(); k++)
        quiet[k] = std::max(quiet[k], d_least[k]);

    const float shift = level_share * d_change.followed, factor = std::exp(shift);
    d_unit *= factor;
    d_change.followed -= shift;
    for (float& level : d_level)
        level /= factor;
    measure_spread();
    depth = std::min(depth + 1, MAX_DEPTH);
    if (restarted || depth <= LASTING_FRAMES || ++d_frames_since_fit == FRAMES_PER_FIT)
        refit(averages);
}

//! Man-made noise varies more than Gaussian noise. Below the floor, no signal adds to
//! that.
void quiet_spectrum::measure_spread()
{
    d_low_squares += d_change.low_squares - d_low_squares / SPREAD_FRAMES;
    d_low_parts += d_change.low_parts - d_low_parts / SPREAD_FRAMES;
    const float variance =
        (d_low_squares + SPREAD_PRIOR_PARTS) / (d_low_parts + SPREAD_PRIOR_PARTS);
    d_spread = std::clamp(std::sqrt(variance / SPREAD_DEAD_BAND), 1.0f, MAX_SPREAD);
}

void quiet_spectrum::lower_to(const pauses& between, float averages)
{
    const int size = frame.size();
    const float deviation = std::sqrt(noise_variance(between.averages, CELL_BINS));
    const float doubt = 1 / std::max(noise_quantile(deviation, -2), 0.1f);
    cell_means(quiet.data(), size, d_quiet_cells.data());
    bool lowered = false;
    for (size_t c = 0; c < d_verdict.size(); c++) {
        const int first = CELL_BINS * c, end = cell_end(c, size);
        const float pause = between.cells[c] / (d_unit * d_level[first]);
        if (!(pause > 1e-15f && doubt * pause < PAUSE_RATIO * d_quiet_cells[c]))
            continue;
        // A little high, since a mean that is too high mends itself.
        for (int k = first; k < end; k++) {
            quiet[k] = std::min(quiet[k], pause * (1 + deviation));
            count[k] = std::min(between.averages / averages, RESTART_COUNT);
        }
        lowered = true;
    }
    if (lowered)
        refit(averages);
}

void quiet_spectrum::lower_by(const float* factors, float averages)
{
    for (size_t k = 0; k < quiet.size(); k++)
        quiet[k] *= factors[k];
    refit(averages);
}

void quiet_spectrum::noise(float* out) const
{
    const int size = frame.size();
    const float unit = d_unit;
    for (int k = 0; k < size; k++)
        out[k] = unit * d_level[k] * bridged_floor[k];
    // Under a signal that came on later, the quiet spectrum has ripple that the floor
    // lacks.
    for (size_t c = 0; c < d_verdict.size(); c++)
        for (int k = CELL_BINS * c; is_held(c) && k < cell_end(c, size); k++)
            if (quiet[k] < 2 * bridged_floor[k])
                out[k] = unit * d_level[k] * quiet[k];
}

void quiet_spectrum::refit(float averages)
{
    d_frames_since_fit = 0;
    shape.fit(quiet.data(), count.data(), averages);
    shape.local(floor.data());
    shape.bridged(bridged_floor.data());
    if (!d_measured_floor)
        d_passband_noise = std::exp(shape.log_level());
}

} // namespace gr::specsense
