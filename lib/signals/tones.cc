// SPDX-License-Identifier: GPL-3.0-or-later
#include "tones.h"
#include "courses.h"
#include "key_timer.h"
#include "lobes.h"
#include "statistics.h"

namespace gr::specsense
{
namespace
{

// The tones of FSK share its power, within 5 dB in a frame of ten symbols or more.
constexpr double TONE_BALANCE = 3;
// Each is at most this share of their distance wide, which no channel of a raster is.
constexpr double TONE_WIDTH_SHARE = 0.6, NARROW_TONE_SHARE = 0.25,
                 MOST_TONE_DISTANCE = 40, TONE_WIDTH_RATIO = 1.6;
// Each has a peak: its bandwidth is more than its effective width, which in a flat top
// it is not. That shows only in a lobe of some bins.
constexpr double PEAKED_RATIO = 1.15, PEAKED_BINS = 8;
// Keying fills the valley between them to about 0.4 (width / distance)^2 of their height.
// Shaped pulses give less, and its nulls less again.
constexpr double TONE_VALLEY_FACTOR = 0.08, TONE_NULL_SHARE = 0.1, VALLEY_SIGMAS = 2;
constexpr double FILLED_SNR = 0.6; // More than the floor is out by in a crowded band
// A slow symbol hands over to the next within a slice, at the same power within 3 dB.
// The first may have been seen for just a moment, and then reads lower still.
constexpr double HANDOVER_RATIO = 2, HANDOVER_RISE = 3, TONE_ON_SHARE = 0.4;
// Lobes that overlap are tones too, if they do so within 14 dB of their tops.
constexpr double CLOSE_TONE_SHARE = 0.85, CLOSE_VALLEY_SHARE = 0.04;
// Where the valley lies under the noise, the tones must be keyed together this closely.
// Symbols that are too short to be seen taking turns make tones a 16th of their distance
// wide, or more.
constexpr double TONES_KEYED_CORRELATION = 0.92, KEYED_TONE_DISTANCE = 16;

bool is_peaked(const frame_view& frame, bin_range lobe)
{
    const auto [low, high] = occupied(frame.excess() + lobe.first, lobe, BANDWIDTH_TAIL);
    const double width = width_of(frame, lobe) * (1 + 1 / frame.header().averages);
    return width < PEAKED_BINS || high - low > PEAKED_RATIO * width;
}

bool are_slow_symbols(const frame_view& frame, bin_range left, bin_range right)
{
    const double width = std::max(width_of(frame, left), width_of(frame, right));
    if (width > PEAKED_BINS || right.first - left.end > MOST_TONE_DISTANCE * width)
        return false;
    courses both(frame, left, right);
    both.trim();
    return both.share_one_carrier();
}

} // namespace

tone_pair
as_tones(const frame_view& frame, bin_range left, bin_range right, bool are_next)
{
    if (are_next && are_slow_symbols(frame, left, right))
        return tone_pair::yes;
    const auto [weaker, stronger] =
        std::minmax({frame.excess(left), frame.excess(right)});
    if (!(stronger < square(TONE_BALANCE) * weaker))
        return tone_pair::no;
    const double low = center_of(frame, left), distance = center_of(frame, right) - low;
    const auto [narrower, width] =
        std::minmax({width_of(frame, left), width_of(frame, right)});
    if (width > TONE_WIDTH_RATIO * std::max<double>(narrower, PEAKED_BINS / 2) ||
        width > CLOSE_TONE_SHARE * distance || distance > MOST_TONE_DISTANCE * width ||
        !is_peaked(frame, left) || !is_peaked(frame, right))
        return tone_pair::no;
    courses both(frame, left, right);
    const bool keyed_together = distance < KEYED_TONE_DISTANCE * width &&
                                both.rise_and_fall_together(TONES_KEYED_CORRELATION);
    both.trim();
    if (both.take_turns())
        return tone_pair::yes;
    if (stronger > TONE_BALANCE * weaker)
        return tone_pair::no;

    const auto middle = bin_edges{low + 0.35 * distance, low + 0.65 * distance}.bins();
    const auto null = valley_bins(frame, middle.joined({left.end, right.first}));
    if (width > TONE_WIDTH_SHARE * distance)
        return frame.is_lifted(null) && frame.excess(null) / null.size() >
                                            CLOSE_VALLEY_SHARE * weaker / width
                   ? tone_pair::yes
                   : tone_pair::no;
    const double expected =
        TONE_VALLEY_FACTOR * square(width / distance) * weaker / width;
    const auto lacks = [&](bin_range bins, double level) {
        return frame.excess(bins) +
                   VALLEY_SIGMAS * frame.deviation(bins.size()) * frame.noise(bins) <
               level * bins.size();
    };
    if (lacks(middle, expected) || lacks(null, TONE_NULL_SHARE * expected))
        return tone_pair::no;
    const bool is_filled =
        frame.is_lifted(middle) && frame.snr(middle) > FILLED_SNR &&
        frame.excess(middle) > expected * middle.size() &&
        (frame.is_lifted(null) || (are_next && width < NARROW_TONE_SHARE * distance));
    return is_filled || keyed_together ? tone_pair::yes : tone_pair::maybe;
}

bool takes_over(const std::vector<power_step>& before,
                const std::vector<power_step>& after,
                double level,
                int shared_steps)
{
    const auto is_on = [&](const power_step& step) {
        return step.excess > TONE_ON_SHARE * level;
    };
    double sum = 0, count = 0;
    for (const auto& step : after)
        if (is_on(step))
            sum += step.excess, count++;
    const double ratio = sum / count / level;
    if (before.size() != after.size() ||
        !(ratio < HANDOVER_RISE && ratio > 1 / HANDOVER_RATIO))
        return false;
    const int goes_off =
        std::find_if_not(before.begin(), before.end(), is_on) - before.begin();
    const int comes_on = std::find_if(after.begin(), after.end(), is_on) - after.begin();
    return goes_off < int(before.size()) && comes_on <= goes_off + 1 &&
           comes_on >= goes_off - shared_steps;
}

} // namespace gr::specsense
