// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "statistics.h"

#include <algorithm>
#include <cmath>

namespace gr::specsense
{

//! The bins from `first` up to, but not including, `end`.
struct bin_range {
    int first = 0, end = 0;

    int size() const { return std::max(end - first, 0); }
    bool empty() const { return end <= first; }
    bin_range widened(int bins) const { return {first - bins, end + bins}; }
    bin_range within(bin_range other) const
    {
        return {std::max(first, other.first), std::min(end, other.end)};
    }
    bin_range joined(bin_range other) const
    {
        if (empty() || other.empty())
            return empty() ? other : *this;
        return {std::min(first, other.first), std::max(end, other.end)};
    }
    //! The share of these bins that lie in the other range.
    float share_in(bin_range other) const
    {
        return float(within(other).size()) / std::max(size(), 1);
    }
    //! Reflected about a position, where bin k reaches from k to k + 1.
    bin_range mirrored(double center) const
    {
        const int twice = std::lround(2 * center);
        return {twice - end, twice - first};
    }
};

//! Edges that fall within bins.
struct bin_edges {
    double low, high;

    double center() const { return (low + high) / 2; }
    bin_range bins() const
    {
        const int first = low;
        return {first, std::max<int>(first + 1, std::ceil(high))};
    }
};

//! The share of the power that lies outside a signal's bandwidth, on each side.
constexpr double BANDWIDTH_TAIL = 0.005;

/*!
 * The edges that leave a share `tail` of the power on each side. `power[0]` is that of
 * the range's first bin. It has had the floor taken off, so noise makes some negative.
 */
inline bin_edges occupied(const float* power, bin_range range, double tail)
{
    const int count = range.size();
    double total = 0;
    for (int k = 0; k < count; k++)
        total += power[k];
    if (!(total > 0))
        return {double(range.first), double(range.end)};
    // Noise may cross the limit several times, and the crossing nearest the middle
    // counts.
    const auto inset = [&](int from, int direction) {
        double sum = 0, edge = 0;
        for (int k = 0; k < count && sum < total / 2; k++) {
            const float value = power[from + direction * k];
            if (sum < tail * total && sum + value >= tail * total)
                edge = k + (tail * total - sum) / value;
            sum += value;
        }
        return edge;
    };
    const double low = range.first + inset(0, 1), high = range.end - inset(count - 1, -1);
    return low < high ? bin_edges{low, high}
                      : bin_edges{double(range.first), double(range.end)};
}

} // namespace gr::specsense
