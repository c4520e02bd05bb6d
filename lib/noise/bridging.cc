// SPDX-License-Identifier: GPL-3.0-or-later
#include "bridging.h"
#include "statistics.h"

#include <cmath>
#include <optional>

namespace gr::specsense
{
namespace
{

constexpr float EDGE_SHARE = 0.0234f; // The width of an edge: 3 groups of 128
// Noise that folds in at the span's ends climbs by under 2 dB over that width.
constexpr float SIGNAL_EDGE = 2 * NEPERS_PER_DB;
// The most that a dome or such folded noise stands above the middle half's lowest point.
constexpr float RECEIVER_RELIEF = 7 * NEPERS_PER_DB;
// A passband is flat to 3 dB over the middle half, unless it is narrower than that.
constexpr float HUMP = 4 * NEPERS_PER_DB;
// A gentler slope than this, over one edge's width, is the floor's own.
constexpr float LEVEL_GROUND = 0.5f * NEPERS_PER_DB;
// An analogue filter of order 10 falls by 5 dB over that width.
constexpr float CLIFF = 8 * NEPERS_PER_DB;
// Such a filter makes under half of its fall over three widths in the middle one.
constexpr float LOW_CLIFF = 2.5f * NEPERS_PER_DB, ABRUPT_SHARE = 0.7f;
// A transmitter's shoulders are under 45 dB down; a software filter's stop band is lower.
constexpr float TALLEST_PLATEAU = 45 * NEPERS_PER_DB;
constexpr float DC_NOTCH_SHARE = 0.03f; // On either side, where a DC blocker may dig
constexpr float ROLL_OFF_SHARE = 0.03f; // At either end, where any filter may be steep

class bridger
{
public:
    bridger(std::vector<float>& floor, float deviation)
        : d_floor(floor), d_count(floor.size()),
          d_edge(std::max(2, int(std::lround(EDGE_SHARE * d_count)))),
          d_coarseness(d_edge / (EDGE_SHARE * d_count)), d_margin(2 * deviation)
    {
    }

    //! Walks both ways from a group that is known to be floor.
    void bridge_from(int start)
    {
        for (const int way : {-1, 1})
            for (int g = start + way; inside(g); g += way) {
                // Smoothing has made an edge one group wider.
                const int before =
                    way * (g - start) > d_edge ? g - way * (d_edge + 1) : start;
                const bool steep =
                    d_floor[g] - d_floor[before] > SIGNAL_EDGE * d_coarseness + d_margin;
                if ((steep && !in_roll_off(g)) ||
                    d_floor[g] > d_floor[start] + RECEIVER_RELIEF + d_margin)
                    g = bridge_run(foot(g, -way, start), g, way);
            }
    }

    //! The level ground under a steep fall on the way out, if there is any.
    std::optional<int> foot_of_cliff(int way) const
    {
        const int end = way > 0 ? d_count - 1 : 0;
        for (int top = d_count / 2; inside(top + way * d_edge); top += way) {
            if (!is_cliff(top, way))
                continue;
            int g = top + way * d_edge;
            while (g != end &&
                   (d_floor[g] - d_floor[g + way]) * d_edge > CLIFF / 2 * d_coarseness)
                g += way;
            const float deepest = d_floor[d_count / 2] - TALLEST_PLATEAU;
            const bool is_filter =
                d_floor[g] < deepest && d_floor[d_count - 1 - g] < deepest + CLIFF;
            if (is_filter || in_roll_off(g))
                break;
            return g;
        }
        return std::nullopt;
    }

    //! The level ground under a hump on the centre, which is rounder than any passband.
    std::optional<int> foot_of_hump(int way) const
    {
        const int middle = d_count / 2, quarter = d_count / 4;
        const float shoulder = std::max(d_floor[quarter], d_floor[d_count - 1 - quarter]);
        if (d_floor[middle] - shoulder < HUMP + d_margin)
            return std::nullopt;
        const int from = way > 0 ? d_count - 1 - quarter : quarter;
        int g = from;
        while (inside(g + way * d_edge) &&
               d_floor[g] - d_floor[g + way * d_edge] > LEVEL_GROUND * d_coarseness)
            g += way;
        if (d_floor[from] - d_floor[g] < SIGNAL_EDGE + d_margin ||
            d_floor[middle] - d_floor[g] > TALLEST_PLATEAU)
            return std::nullopt;
        return g;
    }

private:
    bool inside(int group) const { return group >= 0 && group < d_count; }

    bool in_roll_off(int group) const
    {
        return std::min(group, d_count - 1 - group) + 0.5f < ROLL_OFF_SHARE * d_count;
    }

    //! A high fall over one edge's width, or a lower one that is abrupt on both sides.
    bool is_cliff(int top, int way) const
    {
        if (d_floor[top] - d_floor[top + way * d_edge] > CLIFF * d_coarseness + d_margin)
            return true;
        if (!is_abrupt(top, way))
            return false;
        // A station on a filter's slope makes such a step too. So two that are not each
        // other's mirror count only if one falls from the level of the middle.
        const float flat_top = d_floor[d_count / 2] - SIGNAL_EDGE;
        for (int other = d_count / 2; inside(other); other -= way)
            if (is_abrupt(other, -way) &&
                (std::abs(d_count - 1 - top - other) <= 1 ||
                 std::max(d_floor[top], d_floor[other]) > flat_top))
                return true;
        return false;
    }

    bool is_abrupt(int top, int way) const
    {
        const int beyond = top + 2 * way * d_edge;
        if (!inside(beyond))
            return false;
        const float fall = d_floor[top] - d_floor[top + way * d_edge] - d_margin;
        return fall > LOW_CLIFF * d_coarseness &&
               fall > ABRUPT_SHARE *
                          (d_floor[top - way * d_edge] - d_floor[beyond] - d_margin);
    }

    //! Follows a slope down to where it levels out, or to `last`.
    int foot(int group, int way, int last) const
    {
        const float least_fall = LEVEL_GROUND / (EDGE_SHARE * d_count);
        if (group != last)
            group += way;
        while (group != last && d_floor[group] - d_floor[group + way] > least_fall)
            group += way;
        return group;
    }

    //! Draws a line from the near foot of a signal to the far one, and returns that one.
    int bridge_run(int near, int g, int way)
    {
        const float base = d_floor[near];
        float height = 0;
        for (; inside(g); g += way) {
            height = std::max(height, d_floor[g] - base);
            if (d_floor[g] - base < std::min(height / 2, 1.5f * SIGNAL_EDGE))
                break;
        }
        // One edge further the signal is over, while the roll-off would go on.
        const int far =
            inside(g) ? std::clamp(g + way * (d_edge - 1), 0, d_count - 1) : g;
        const float step = inside(far) ? (d_floor[far] - base) / (far - near) : 0;
        for (int under = near + way; under != far; under += way)
            d_floor[under] = std::min(d_floor[under], base + step * (under - near));
        return far;
    }

    std::vector<float>& d_floor;
    const int d_count;
    const int d_edge;
    const float
        d_coarseness; //!< How much wider than EDGE_SHARE a small FFT makes an edge
    const float d_margin;
};

} // namespace

bool bridge_wide_signals(std::vector<float>& log_floor, float deviation)
{
    const int count = log_floor.size(), middle = count / 2;
    const int notch = std::ceil(DC_NOTCH_SHARE * count);
    auto floor = log_floor;
    const float rim = std::min(floor[middle - notch - 1], floor[middle + notch]);
    for (int g = middle - notch; g < middle + notch; g++)
        floor[g] = std::max(floor[g], rim);

    bridger walker(floor, deviation);
    auto under_hump = walker.foot_of_hump(-1); // Before any bridge has cut its top off
    if (!under_hump)
        under_hump = walker.foot_of_hump(1);
    const auto lowest =
        std::min_element(floor.begin() + count / 4, floor.end() - count / 4);
    walker.bridge_from(lowest - floor.begin());

    auto foot = walker.foot_of_cliff(-1);
    if (const auto other = walker.foot_of_cliff(1);
        other && (!foot || floor[*other] > floor[*foot]))
        foot = other;
    if (!foot)
        foot = under_hump;
    if (foot)
        walker.bridge_from(*foot);

    for (int g = 0; g < count; g++)
        log_floor[g] = std::min(log_floor[g], floor[g]);
    return foot.has_value();
}

} // namespace gr::specsense
