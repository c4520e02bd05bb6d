// SPDX-License-Identifier: GPL-3.0-or-later
#include "dc_canceller.h"
#include "statistics.h"

#include <algorithm>
#include <cmath>

namespace gr::specsense
{
namespace
{

// A mean that moves by less than this share of its distance from the offset, for this
// long, is a new offset. A carrier 3 Hz off the centre turns further than that.
constexpr double RESTING_SHARE = 0.1, RESTING_S = 0.005;
// A jump 20 dB above noise that has not changed is a carrier from a transmitter on the
// receiver's own clock. It becomes the offset only after this long.
constexpr double CARRIER_RATIO = 100, SAME_NOISE_RATIO = 4, CARRIER_RESTING_S = 30;
// Its modulation hides the noise at the centre, but not in the median of some far bins.
constexpr int FAR_BINS = 12;
constexpr double SAME_FAR_RATIO = 2;
constexpr int CARRIER_FRAMES = 3; // One frame's noise may stray further than that
// In a quiet frame the offset moves this share of the way to the frame's mean.
constexpr double TRACKING_SHARE = 0.25;
// The gain's sidebands are taken out up to 50 dB under the offset: 0.15 dB in a window.
constexpr double SIDEBAND_SHARE = 0.003;
// The gain turns the offset by under 6 degrees, and noise adds to that by up to 3
// deviations.
constexpr double ACROSS_SHARE = 0.01, ACROSS_NOISE = 9;
// More than this, over the bins beside it, is a station's power and not flicker noise.
constexpr double FLICKER_RATIO = 6;
// Until this many frames in a row are quiet, the offset may hold a carrier's own phasor.
// It is then the mean of up to so many frames, in which a carrier turns away.
constexpr int CONFIRMING_FRAMES = 8, MOST_MEAN_FRAMES = 256;
constexpr double NEGLIGIBLE_SHARE = 0.01; // Of the noise
// Lets the quiet power follow a rise of the gain, tenfold in about 50 frames.
constexpr double QUIET_GROWTH = 1.05;
// A carrier 1 Hz off the centre lies across the offset once in this time.
constexpr double CARRIER_HOLD_S = 0.5;
// A carrier's power is steady, so one that falls by 10 dB has gone.
constexpr double CARRIER_GONE_RATIO = 10;

//! The part of a change that lies beyond a station's reach, up to `most`.
double beyond(double change, double reach, double most)
{
    return std::clamp(std::abs(change) - reach, 0.0, most);
}

} // namespace

dc_canceller::dc_canceller(const std::vector<float>& window)
    : d_size(window.size()), d_far_sums(FAR_BINS)
{
    for (int k = 0; k <= REACH_BINS; k++)
        for (int n = 0; n < d_size; n++)
            d_response[k] += window[n] * std::cos(2 * M_PI * k * n / d_size);
}

void dc_canceller::reset()
{
    d_known = false;
    d_carrier_frames = d_clipped_frames = 0;
    d_frames = d_quiet_frames = 0;
    d_station_amplitude = d_carrier_power = 0;
    start_frame();
}

void dc_canceller::start_frame()
{
    d_sum = d_power_sum = d_beside_sum = d_across_sum = d_windows = 0;
    d_far_sums.assign(FAR_BINS, 0);
}

void dc_canceller::remove(std::complex<float>* bins)
{
    const phasor mean = phasor(bins[0]) / d_response[0];
    d_sum += mean;
    d_windows++;
    if (!d_known)
        d_offset = d_sum / double(d_windows);
    const phasor rest = mean - d_offset;
    d_power_sum += std::norm(rest);
    d_beside_sum +=
        (std::norm(bins[REACH_BINS + 1]) + std::norm(bins[d_size - REACH_BINS - 1])) /
        (2 * d_response[0] * d_response[0]);

    for (int i = 0; i < FAR_BINS; i++)
        d_far_sums[i] += std::norm(bins[(i + 1) * d_size / (FAR_BINS + 1)]);

    // A change along the offset alone, up to its own size, is the gain's doing.
    const double along = rest.real() * d_offset.real() + rest.imag() * d_offset.imag();
    const double size = std::norm(d_offset);
    const double across = size ? std::norm(rest) - along * along / size : INFINITY;
    const bool scaled = across < ACROSS_SHARE * size + ACROSS_NOISE * d_noise_power;
    d_across_sum += size ? across : 0;
    const double reach = size ? d_station_amplitude / std::sqrt(size) : 0;
    const double gain = scaled ? std::copysign(beyond(along / size, reach, 1), along) : 0;
    const phasor dc = d_offset * (1 + gain);
    bins[0] -= std::complex<float>(dc * d_response[0]);
    for (int k = 1; k <= REACH_BINS; k++) {
        const std::complex<float> leak(dc * d_response[k]);
        bins[k] -= leak;
        bins[d_size - k] -= leak;
        if (size * SIDEBAND_SHARE * SIDEBAND_SHARE <= NEGLIGIBLE_SHARE * d_quiet_power)
            continue;
        // A gain that moves within the window gives the offset two equal sidebands.
        const phasor upper = phasor(bins[k]) * std::conj(d_offset) / size;
        const phasor lower = phasor(bins[d_size - k]) * std::conj(d_offset) / size;
        phasor depth = (upper + std::conj(lower)) / 2.0;
        if (const double share = std::sqrt(std::norm(depth)) / d_response[0])
            depth *= beyond(share, reach, SIDEBAND_SHARE) / share;
        bins[k] -= std::complex<float>(depth * d_offset);
        bins[d_size - k] -= std::complex<float>(std::conj(depth) * d_offset);
    }
}

//! From the changes across the offset, of which the gain makes next to none.
void dc_canceller::measure_station(double frame_s)
{
    const double size = std::norm(d_offset);
    const double most_noise = FLICKER_RATIO * d_beside_sum / d_windows;
    const double across = d_across_sum / d_windows;
    // A carrier that turns slowly lies along the offset for many frames at a time.
    const double mean_across = (d_sum / double(d_windows) * std::conj(d_offset)).imag();
    const double slow = size ? mean_across * mean_across / size : 0;
    d_carrier_age_s += frame_s;
    if (d_carrier_age_s > CARRIER_HOLD_S ||
        CARRIER_GONE_RATIO * d_power_sum / d_windows < d_carrier_power)
        d_carrier_power = 0;
    // Its peaks differ a little, so the lower ones must renew it too.
    if (slow > most_noise && 2 * slow > d_carrier_power) {
        d_carrier_power = std::max(d_carrier_power, slow);
        d_carrier_age_s = 0;
    }
    // Over a turn, half of a station's power lies across.
    d_station_amplitude =
        std::sqrt(std::max(d_carrier_power, across > most_noise ? 2 * across : 0));
}

void dc_canceller::end_frame(double frame_s, bool clipped)
{
    measure_station(frame_s);
    const phasor mean = d_sum / double(d_windows);
    const double power = d_power_sum / d_windows, distance = std::norm(mean - d_offset);
    const double tolerance = RESTING_SHARE * RESTING_SHARE * distance;
    // Its power is all in the mean if it stood still within the frame too.
    const bool resting = std::norm(mean - d_resting_at) < tolerance &&
                         power - distance < RESTING_SHARE * distance;
    d_resting_s = resting ? d_resting_s + frame_s : 0;
    if (!resting)
        d_resting_at = mean;

    // The offset jumps with the gain, and so with the noise.
    const double noise = power - distance;
    const double far_noise = quantile(d_far_sums, 0.5f) / d_windows;
    const auto is_same = [](double now, double before, double ratio) {
        return now < ratio * before && ratio * now > before;
    };
    const bool carrier = d_known && !d_clipped_frames &&
                         distance > CARRIER_RATIO * d_quiet_power &&
                         std::norm(mean) > std::norm(d_offset) &&
                         (is_same(noise, d_quiet_power, SAME_NOISE_RATIO) ||
                          is_same(far_noise, d_far_noise, SAME_FAR_RATIO));
    d_carrier_frames = carrier ? CARRIER_FRAMES : std::max(d_carrier_frames - 1, 0);
    // Clipping squeezes the offset, which then jumps back.
    d_clipped_frames =
        clipped && !d_carrier_frames ? CARRIER_FRAMES : std::max(d_clipped_frames - 1, 0);

    if (d_resting_s >= (d_carrier_frames ? CARRIER_RESTING_S : RESTING_S)) {
        d_offset = mean;
    } else if (!d_carrier_frames && power > 0) {
        const auto follow = [this](double quiet, double now) {
            return d_known && quiet ? std::min(now, QUIET_GROWTH * quiet) : now;
        };
        d_quiet_power = follow(d_quiet_power, power);
        d_far_noise = follow(d_far_noise, far_noise);
        const double most_noise = FLICKER_RATIO * d_beside_sum / d_windows;
        d_noise_power = std::min(d_quiet_power, most_noise);
        double share = TRACKING_SHARE * d_noise_power / power;
        // A carrier that was there all along leaves the offset gradually.
        if (d_quiet_frames > 1 && power > CARRIER_RATIO * d_quiet_power)
            d_quiet_frames = CONFIRMING_FRAMES;
        if (d_quiet_frames < CONFIRMING_FRAMES) {
            d_noise_power = std::min(d_noise_power, d_beside_sum / d_windows);
            d_quiet_frames = power < most_noise ? d_quiet_frames + 1 : 0;
            d_frames = std::min(d_frames + 1, MOST_MEAN_FRAMES);
            share = std::max(share, 1.0 / d_frames);
        }
        d_offset += share * (mean - d_offset);
    }
    d_known = true;
    start_frame();
}

} // namespace gr::specsense
