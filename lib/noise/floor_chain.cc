// SPDX-License-Identifier: GPL-3.0-or-later
#include "floor_chain.h"
#include "statistics.h"

#include <cmath>

namespace gr::specsense
{
namespace
{

// Antennas and tuners tilt the floor by up to this much.
constexpr double SLOPE_PER_HZ = 0.1 * NEPERS_PER_DB / 1e6;
// An edge climbs by the least rise within this many groups, which is a 16th of the span.
constexpr int EDGE_GROUPS = 4;
// Two tunings are compared this many groups to either side of their border.
constexpr int BORDER_GROUPS = 2;
// Receivers' passbands tilt by up to 1.5 dB. Their floors step by some 10 dB where the
// tuner changes band or a mixer is switched in.
constexpr float LEAST_STEP = 1.5f * NEPERS_PER_DB, MOST_STEP = 15 * NEPERS_PER_DB;
// No band is free with more than this left over.
constexpr float DOUBTFUL_RISE = 6 * NEPERS_PER_DB;
constexpr double NEIGHBOUR_WIDTHS = 1.05; // Centres are rounded

struct hop_view {
    log_floor quiet;
    float least_rise;
    int first, end;    //!< The groups inside the filter
    float level = 0;   //!< ln of its lowest part, over the receiver's shape
    float passing = 0; //!< How far a signal that came and went has raised all of it
    bool climbs = false, falls = false; //!< It has such an edge, going up in frequency
};

float middle_level(const hop_view& hop)
{
    std::vector<float> values(&hop.quiet[hop.first], hop.quiet.data() + hop.end);
    return quantile(values, 0.5f);
}

void find_edges(hop_view& hop, const log_floor& shape, int beyond)
{
    const int first = std::max(hop.first - beyond, 0);
    const int end = std::min(hop.end + beyond, FLOOR_GROUPS);
    hop.climbs = hop.falls = false;
    for (int g = first; g + EDGE_GROUPS < end; g++) {
        const int h = g + EDGE_GROUPS;
        const float change = hop.quiet[h] - shape[h] - (hop.quiet[g] - shape[g]);
        hop.climbs |= change > hop.least_rise;
        hop.falls |= change < -hop.least_rise;
    }
}

//! The floor's shape across a span, from the quieter of the hops that have no edge.
log_floor receiver_shape(std::vector<hop_view>& hops)
{
    std::vector<std::pair<float, const hop_view*>> smooth;
    log_floor shape{};
    for (auto& hop : hops) {
        find_edges(hop, shape, -1);
        if (!hop.climbs && !hop.falls)
            smooth.emplace_back(middle_level(hop), &hop);
    }
    std::sort(smooth.begin(), smooth.end());
    smooth.resize((smooth.size() + 1) / 2);
    std::vector<float> values;
    for (int g = 0; g < FLOOR_GROUPS; g++) {
        values.clear();
        for (const auto& [level, hop] : smooth)
            values.push_back(hop->quiet[g] - level);
        shape[g] = smooth.empty() ? INFINITY : quantile(values, 0.5f);
        for (size_t h = 0; smooth.empty() && h < hops.size(); h++)
            shape[g] = std::min(shape[g], hops[h].quiet[g]);
    }
    return shape;
}

//! The upper hop's floor over the lower one's, where both see the same frequencies.
float step_between(const hop_view& lower,
                   const hop_view& upper,
                   const log_floor& shape,
                   double spacing_share)
{
    const int shift = std::lround(spacing_share * FLOOR_GROUPS);
    const int border = (FLOOR_GROUPS + shift) / 2;
    std::vector<float> steps;
    for (int g = border - BORDER_GROUPS; g <= border + BORDER_GROUPS; g++)
        if (g >= shift && g < FLOOR_GROUPS)
            steps.push_back(upper.quiet[g - shift] - shape[g - shift] -
                            (lower.quiet[g] - shape[g]));
    return steps.empty() ? 0 : quantile(steps, 0.5f);
}

//! How much higher the floor may be in one hop than in the one before it.
struct allowance {
    float tilt;    //!< Anywhere
    float stepped; //!< With the step that was measured between them
    float most;    //!< With all that no edge shows to be a signal
};

allowance allowance_between(const hop_view& from,
                            const hop_view& to,
                            const log_floor& shape,
                            double offset_hz,
                            double width_hz,
                            double rate_hz)
{
    const float tilt = SLOPE_PER_HZ * std::abs(offset_hz), rise = to.level - from.level;
    const bool upward = offset_hz > 0;
    // A signal that was off in the one hop, and on in the other, shows no edge either.
    const bool passed =
        from.passing > from.least_rise && std::abs(from.passing - rise) < from.least_rise;
    if (passed || rise > MOST_STEP + tilt)
        return {tilt, tilt, tilt};
    float stepped = tilt;
    if (std::abs(offset_hz) < NEIGHBOUR_WIDTHS * width_hz) {
        const double share = std::abs(offset_hz) / rate_hz;
        const float step = upward ? step_between(from, to, shape, share)
                                  : -step_between(to, from, shape, share);
        stepped += step > LEAST_STEP && step < MOST_STEP ? step : 0;
    }
    const bool edge = upward ? from.climbs || to.climbs : from.falls || to.falls;
    return {tilt, stepped, edge ? stepped : std::max(stepped, rise)};
}

struct highest_level : allowance {
    float slack; //!< The part of `most` that only allows for a tilt
};

//! The highest level that each hop can have, given those on one side of it.
std::vector<highest_level> levels_along(const std::vector<chained_hop>& hops,
                                        const std::vector<hop_view>& views,
                                        const log_floor& shape,
                                        double rate_hz,
                                        int direction)
{
    const int count = hops.size(), start = direction > 0 ? 0 : count - 1;
    std::vector<highest_level> levels(count);
    for (int h = start; h >= 0 && h < count; h += direction) {
        const float own = views[h].level;
        levels[h] = {{own, own, own}, 0};
        if (h == start)
            continue;
        const int k = h - direction;
        const auto step = allowance_between(views[k],
                                            views[h],
                                            shape,
                                            hops[h].center_hz - hops[k].center_hz,
                                            std::max(hops[h].width_hz, hops[k].width_hz),
                                            rate_hz);
        levels[h] = {{std::min(own, levels[k].tilt + step.tilt),
                      std::min(own, levels[k].stepped + step.stepped),
                      std::min(own, levels[k].most + step.most)},
                     0};
        if (levels[h].most < own)
            levels[h].slack = levels[k].slack + std::min(step.tilt, own - levels[h].most);
    }
    return levels;
}

} // namespace

std::vector<floor_verdict> chain_floors(const std::vector<chained_hop>& hops,
                                        double rate_hz)
{
    std::vector<hop_view> views;
    for (const auto& hop : hops) {
        const int reach = std::clamp<int>(
            FLOOR_GROUPS / 2 * hop.width_hz / rate_hz, 2, FLOOR_GROUPS / 2);
        views.push_back({hop.seen->quietest(),
                         hop.seen->least_rise(),
                         FLOOR_GROUPS / 2 - reach,
                         FLOOR_GROUPS / 2 + reach});
    }
    const auto shape = receiver_shape(views);
    for (size_t h = 0; h < hops.size(); h++) {
        auto& view = views[h];
        find_edges(view, shape, BORDER_GROUPS + 1);
        view.level = INFINITY;
        for (int g = view.first; g < view.end; g++)
            view.level = std::min(view.level, view.quiet[g] - shape[g]);
        view.passing = hops[h].seen->highest_rise(view.quiet, view.first, view.end);
    }

    const auto below = levels_along(hops, views, shape, rate_hz, 1);
    const auto above = levels_along(hops, views, shape, rate_hz, -1);
    std::vector<floor_verdict> verdicts(hops.size());
    for (size_t h = 0; h < hops.size(); h++) {
        const auto& view = views[h];
        const auto& tighter = below[h].most < above[h].most ? below[h] : above[h];
        const float most = tighter.most;
        verdicts[h].slack = tighter.slack;
        float least = std::min(below[h].stepped, above[h].stepped);
        // A step up and a step down again may be one signal that was on meanwhile.
        if (hops[h].is_young)
            least = std::min(least, std::max(below[h].tilt, above[h].tilt));
        for (int g = 0; g < FLOOR_GROUPS; g++) {
            // A hop with no edge keeps its own ripple, but not the ground beyond an edge
            // that lies outside the filter. Lowered too, that would become a notch.
            const float own =
                view.climbs || view.falls ? shape[g] : view.quiet[g] - view.level;
            verdicts[h].ceiling[g] =
                std::min(view.quiet[g], std::max(own, shape[g]) + most);
        }
        verdicts[h].least_rise = view.least_rise;
        verdicts[h].doubt = most - least > DOUBTFUL_RISE ? most - least : 0;
    }
    return verdicts;
}

} // namespace gr::specsense
