// SPDX-License-Identifier: GPL-3.0-or-later
#include "courses.h"
#include "key_timer.h"
#include "statistics.h"

#include <numeric>

namespace gr::specsense
{
namespace
{

// With a larger index, one is seen to be on while the other is off: Student's t of their
// correlation is 6 or more. A signal that ends as another begins changes over just once.
constexpr double TONE_SIGMAS = 6, OFF_SHARE = 0.1;
constexpr int LEAST_TONE_STEPS = 8, LEAST_TONE_CHANGES = 4;
// The power of FSK is steady within 2 dB, though a cell may catch less of it.
constexpr double CARRIER_RATIO = 1.6, PURE_SHARE = 0.6;
// Parts of one packet rise and fall together, by 6 dB or more.
constexpr double KEYED_SHARE = 0.25;
// Between packets that follow closely it may sink by just 2 dB, but then exactly alike.
constexpr double FADED_SHARE = 0.6, FADED_CORRELATION = 0.95;
constexpr size_t LEAST_KEYED_STEPS = 4;

} // namespace

courses::courses(const frame_view& frame, bin_range left_bins, bin_range right_bins)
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

double courses::correlation() const
{
    const double count = left.size();
    double a = 0, b = 0, aa = 0, bb = 0, ab = 0;
    for (size_t s = 0; s < left.size(); s++) {
        a += left[s], aa += left[s] * left[s];
        b += right[s], bb += right[s] * right[s];
        ab += left[s] * right[s];
    }
    return (ab - a * b / count) / std::sqrt((aa - a * a / count) * (bb - b * b / count));
}

bool courses::rise_and_fall_together(double least) const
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

void courses::trim()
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

bool courses::take_turns() const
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

bool courses::share_one_carrier() const
{
    const double level = std::max(left_level, right_level);
    int left_count = 0, right_count = 0;
    for (size_t s = 0; s < left.size(); s++) {
        const double both = (left[s] + right[s]) / level;
        if (both < 1 / square(CARRIER_RATIO) || both > CARRIER_RATIO)
            return false;
        left_count += right[s] < OFF_SHARE * level && left[s] > level / CARRIER_RATIO;
        right_count += left[s] < OFF_SHARE * level && right[s] > level / CARRIER_RATIO;
    }
    return std::min(left_count, right_count) >= 2 &&
           left_count + right_count > PURE_SHARE * left.size();
}

} // namespace gr::specsense
