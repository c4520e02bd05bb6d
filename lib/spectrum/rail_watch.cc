// SPDX-License-Identifier: GPL-3.0-or-later
#include "rail_watch.h"
#include "support.h"

namespace gr::specsense
{
namespace
{

// With a share p of the values clipped, the products hold under 0.37 p^1.5 of the rails'
// power. Those of hard-limited noise hold 1 - 2 / pi of it, and at p = 1% they hold 2e-4.
constexpr double DISTORTION_SHARE = 0.37;

struct rail_census {
    int at_low, at_high, just_below_high;
};

VECTORISED rail_census count_rails(const float* values, int count, float low, float high)
{
    int at_low = 0, at_high = 0, just_below = 0;
    for (int i = 0; i < count; i++) {
        at_low += values[i] == low;
        at_high += values[i] == high;
        just_below += (values[i] < high) & (values[i] > 0.9f * high);
    }
    return {at_low, at_high, just_below};
}

} // namespace

void rail_watch::add(const float* values, int count, float low, float high)
{
    if (!(low <= d_low || high >= d_high))
        return;
    low = std::min(low, d_low);
    high = std::max(high, d_high);
    const auto census = count_rails(values, count, low, high);
    d_at_low = census.at_low + (low == d_low ? d_at_low : 0);
    d_finely_quantised = census.just_below_high || (high == d_high && d_finely_quantised);
    d_at_high = census.at_high + (high == d_high ? d_at_high : 0);
    d_low = low;
    d_high = high;
}

void rail_watch::report(double values, frame_header& header) const
{
    // Clipping piles values up on the extremes. Coarse quantisation does too, so away
    // from full scale it takes a larger pile, with finer steps below it.
    const double piled = (d_at_low > 1 ? d_at_low : 0) + (d_at_high > 1 ? d_at_high : 0);
    const double rail = std::max(d_high, -d_low);
    const bool full_scale = std::abs(rail - 1) < 0.02;
    const bool evident = d_finely_quantised && piled >= std::max(16.0, 1e-3 * values);
    if (!full_scale && !evident)
        return;
    header.clipped_fraction = piled / values;
    header.distortion_power =
        DISTORTION_SHARE * std::pow(piled / values, 1.5) * 2 * rail * rail;
}

} // namespace gr::specsense
