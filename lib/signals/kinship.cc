// SPDX-License-Identifier: GPL-3.0-or-later
#include "kinship.h"
#include "key_timer.h"
#include "lobes.h"
#include "statistics.h"

#include <numeric>

namespace gr::specsense
{
namespace
{

// A valley less than 6 dB under the weaker side does not part two signals.
constexpr double SHOULDER_SHARE = 0.25;
// Nor does one that 5% of the width levels out to within 3 dB.
constexpr double BROAD_SHARE = 0.05, BROAD_SHOULDER_SHARE = 0.5;
// The lowest of many noisy places lies too low. So between lobes that are fainter than
// this the gap is taken whole, and must hold half of their density.
constexpr double FAINT_SIGMAS = 4, FAINT_GAP_SHARE = 0.5;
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
// With a larger index, one is seen to be on while the other is off: Student's t of their
// correlation is 6 or more. A signal that ends as another begins changes over just once.
constexpr double TONE_SIGMAS = 6, TONE_ON_SHARE = 0.4, OFF_SHARE = 0.1;
constexpr int LEAST_TONE_STEPS = 8, LEAST_TONE_CHANGES = 4;
// The power of FSK is steady within 2 dB, though a cell may catch less of it.
constexpr double CARRIER_RATIO = 1.6, PURE_SHARE = 0.6;
// A slow symbol hands over to the next within a slice, at the same power within 3 dB.
// The first may have been seen for just a moment, and then reads lower still.
constexpr double HANDOVER_RATIO = 2, HANDOVER_RISE = 3;
// Lobes that overlap are tones too, if they do so within 14 dB of their tops.
constexpr double CLOSE_TONE_SHARE = 0.85, CLOSE_VALLEY_SHARE = 0.04;
// A carrier's sidebands are 3 dB under it or more, equal within 2 dB, and mirrored.
constexpr double SIDEBAND_SHARE = 0.5, SIDEBAND_RATIO = 1.6, SIDEBAND_SIGMAS = 3;
constexpr double SIDEBAND_ERROR_BINS = 0.5, SIDEBAND_ERROR_SHARE = 0.05;
// A sidelobe is 10 dB under its signal, and has a twin on the other side, within 4 dB.
constexpr double SIDELOBE_SHARE = 0.1, TWIN_RATIO = 2.5;
constexpr int TWIN_PARTS = 4;
// Parts of one packet rise and fall together, by 6 dB or more.
constexpr double KEYED_CORRELATION = 0.85, KEYED_SHARE = 0.25;
constexpr double TONES_KEYED_CORRELATION = 0.92;
// Between packets that follow closely it may sink by just 2 dB, but then exactly alike.
constexpr double FADED_SHARE = 0.6, FADED_CORRELATION = 0.95;
constexpr size_t LEAST_KEYED_STEPS = 4;

//! The power of two lobes in each slice. Both are empty if the slices cannot part them.
struct courses {
    std::vector<double> left, right;
    double left_level, right_level;

    courses(const frame_view& frame, bin_range left_bins, bin_range right_bins)
    {
        std::vector<power_step> a, b;
        // A lobe that is narrower than a cell has no cell of its own.
        const auto reach = [](bin_range bins) {
            return bins.size() < CELL_BINS ? bins.widened(CELL_BINS) : bins;
        };
        frame.steps(left_bins, reach(left_bins), a, KEYED_SHARE / 2);
        frame.steps(right_bins, reach(right_bins), b, KEYED_SHARE / 2);
        left_level = on_level(a);
        right_level = on_level(b);
        for (size_t s = 0; a.size() == b.size() && a.size() > 1 && s < a.size(); s++) {
            left.push_back(a[s].excess);
            right.push_back(b[s].excess);
        }
    }

    double correlation() const
    {
        const double count = left.size();
        double a = 0, b = 0, aa = 0, bb = 0, ab = 0;
        for (size_t s = 0; s < left.size(); s++) {
            a += left[s], aa += left[s] * left[s];
            b += right[s], bb += right[s] * right[s];
            ab += left[s] * right[s];
        }
        return (ab - a * b / count) /
               std::sqrt((aa - a * a / count) * (bb - b * b / count));
    }

    bool rise_and_fall_together(double least) const
    {
        if (left.size() < LEAST_KEYED_STEPS)
            return false;
        // What matters is whether each is on, however it varies by chance while it is.
        courses keying = *this;
        for (size_t s = 0; s < left.size(); s++) {
            keying.left[s] = std::min(left[s], KEYED_SHARE * left_level);
            keying.right[s] = std::min(right[s], KEYED_SHARE * right_level);
        }
        const double low = *std::min_element(left.begin(), left.end());
        if (left.size() >= size_t(LEAST_TONE_STEPS) && low < FADED_SHARE * left_level &&
            correlation() > FADED_CORRELATION)
            return true;
        return low < KEYED_SHARE / 2 * left_level &&
               std::max(keying.correlation(), correlation()) > least;
    }

    //! Leaves out the slices before and after their packet, and those at its edges.
    void trim()
    {
        const double least = OFF_SHARE * std::max(left_level, right_level);
        int first = 0, end = left.size();
        while (first < end && left[first] + right[first] < least)
            first++;
        while (first < end && left[end - 1] + right[end - 1] < least)
            end--;
        first += first > 0;
        end = std::max(first, end - (end < int(left.size())));
        for (auto* course : {&left, &right})
            *course = std::vector(course->begin() + std::min<int>(first, course->size()),
                                  course->begin() + std::min<int>(end, course->size()));
    }

    //! As symbols do that are about as long as a slice.
    bool take_turns() const
    {
        const int count = left.size();
        const double usual = std::accumulate(left.begin(), left.end(), 0.0) -
                             std::accumulate(right.begin(), right.end(), 0.0);
        const auto leads = [&](int s) { return left[s] - right[s] > usual / count; };
        int changes = 0;
        for (int s = 1; s < count; s++)
            changes += leads(s) != leads(s - 1);
        const double r = correlation();
        return changes >= LEAST_TONE_CHANGES &&
               -r * std::sqrt((count - 2) / (1 - r * r)) > TONE_SIGMAS;
    }

    //! As longer symbols do: one tone or the other has the whole power in most slices.
    bool share_one_carrier() const
    {
        const double level = std::max(left_level, right_level);
        int left_count = 0, right_count = 0;
        for (size_t s = 0; s < left.size(); s++) {
            const double both = (left[s] + right[s]) / level;
            if (both < 1 / square(CARRIER_RATIO) || both > CARRIER_RATIO)
                return false;
            left_count += right[s] < OFF_SHARE * level && left[s] > level / CARRIER_RATIO;
            right_count +=
                left[s] < OFF_SHARE * level && right[s] > level / CARRIER_RATIO;
        }
        return std::min(left_count, right_count) >= 2 &&
               left_count + right_count > PURE_SHARE * left.size();
    }
};

float width_of(const frame_view& frame, bin_range lobe)
{
    return effective_bins(frame.excess() + lobe.first, lobe.size());
}

double center_of(const frame_view& frame, bin_range bins)
{
    return occupied(frame.excess() + bins.first, bins, 0.1).center();
}

bool is_sidelobe(const frame_view& frame, bin_range weak, bin_range strong)
{
    if (frame.excess(weak) > SIDELOBE_SHARE * frame.excess(strong))
        return false;
    const double center = center_of(frame, strong);
    const bin_range flank = weak.first < strong.first
                                ? bin_range{weak.first, strong.first}
                                : bin_range{strong.end, weak.end};
    const int parts = std::clamp(flank.size() / frame.smoothing_bins(), 1, TWIN_PARTS);
    for (int part = 0; part < parts; part++) {
        const bin_range bins{flank.first + part_start(part, parts, flank.size()),
                             flank.first + part_start(part + 1, parts, flank.size())};
        if (!frame.is_lifted(bins) || !has_twin(frame, bins, center))
            return false;
    }
    return true;
}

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
    const bool keyed_together = both.rise_and_fall_together(TONES_KEYED_CORRELATION);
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

bool has_twin(const frame_view& frame, bin_range bins, double center)
{
    const auto twin = bins.mirrored(center);
    if (twin.share_in(frame.watched()) < 1)
        return false;
    const double own = frame.snr(bins), other = frame.snr(twin);
    return other > frame.deviation(bins.size()) && other > own / TWIN_RATIO &&
           other < own * TWIN_RATIO;
}

bool are_sidebands(const frame_view& frame,
                   bin_range lower,
                   bin_range carrier,
                   bin_range upper)
{
    const double low = frame.excess(lower), high = frame.excess(upper);
    const double error =
        SIDEBAND_SIGMAS * frame.deviation(lower.size()) * frame.noise(lower);
    if (std::max(low, high) > SIDEBAND_SHARE * frame.excess(carrier) ||
        std::max(low, high) - error > SIDEBAND_RATIO * std::min(low, high) ||
        width_of(frame, carrier) > PEAKED_BINS / 2)
        return false;
    const double middle = (center_of(frame, lower) + center_of(frame, upper)) / 2;
    return std::abs(middle - center_of(frame, carrier)) <
           SIDEBAND_ERROR_BINS + SIDEBAND_ERROR_SHARE * lower.size();
}

bool are_kin(const frame_view& frame, const lobe_group& left, const lobe_group& right)
{
    const bin_range gap{left.all.end, right.all.first};
    const auto valley = valley_bins(frame, gap);
    const double weaker = std::min(frame.snr(left.facing), frame.snr(right.facing));
    if (weaker < FAINT_SIGMAS * frame.deviation(valley.size()) &&
        !frame.is_lifted(valley)) {
        if (gap.size() < std::max(left.all.size(), right.all.size()) &&
            frame.snr(gap) > FAINT_GAP_SHARE * weaker)
            return true;
    }
    const auto height = [&](bin_range lobe) {
        return frame.snr(lobe) * lobe.size() / width_of(frame, lobe);
    };
    const bool lifted = frame.is_lifted(valley);
    if (lifted && frame.snr(valley) > SHOULDER_SHARE * std::min(height(left.facing),
                                                                height(right.facing)))
        return true;
    // Speech has a line spectrum, with deep valleys that are narrow beside its width.
    const auto broad =
        valley.widened(BROAD_SHARE / 2 * std::max(left.all.size(), right.all.size()));
    if (broad.size() > 2 * valley.size() &&
        frame.snr(broad) > BROAD_SHOULDER_SHARE * weaker && (lifted || weaker < 1))
        return true;
    // These are keyed with their source, and would pass for part of its bandwidth.
    if (frame.may_be_clipping_product(
            std::min(frame.excess(left.facing), frame.excess(right.facing)),
            std::max(frame.excess(left.all), frame.excess(right.all))))
        return false;
    if (is_sidelobe(frame, left.facing, right.all) ||
        is_sidelobe(frame, right.facing, left.all))
        return true;
    if (left.is_known != right.is_known)
        return false;
    return lifted &&
           courses(frame, left.all, right.all).rise_and_fall_together(KEYED_CORRELATION);
}

} // namespace gr::specsense
