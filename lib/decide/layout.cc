// SPDX-License-Identifier: GPL-3.0-or-later
#include "layout.h"

#include <algorithm>
#include <cmath>

namespace gr::specsense
{
namespace
{

// A hop judges nothing further than this share of the rate from its centre.
constexpr double HOP_REACH = 0.42;
constexpr double SHARE_ROUNDING = 1e-7; // Of a float
// Edges are rounded, and a band of exactly one bin must still be judged.
constexpr double WIDTH_TOLERANCE = 1e-4;

//! The part of a band that a hop answers for. Narrow bands go whole to the nearest hop.
std::pair<double, double> hop_share(const channel& band, const frame_header& tuning)
{
    const double reach_hz =
        std::min<double>(HOP_REACH, tuning.usable_share / 2) * tuning.rate_hz;
    const double low_hz = tuning.center_hz - tuning.hop_width_hz / 2;
    const double high_hz = low_hz + tuning.hop_width_hz;
    if (band.high_hz - band.low_hz > 2 * reach_hz - tuning.hop_width_hz)
        return {std::max(band.low_hz, low_hz), std::min(band.high_hz, high_hz)};
    // The nudge gives a band centred on the border of two hops to just one of them.
    const double middle_hz = (band.low_hz + band.high_hz) / 2 + 1e-3;
    const bool nearest = middle_hz >= low_hz && middle_hz < high_hz;
    return {band.low_hz, nearest ? band.high_hz : band.low_hz};
}

} // namespace

std::vector<band_bins>
lay_out(const band_plan& plan, const frame_header& tuning, int bins)
{
    const double bin_hz = tuning.rate_hz / bins;
    const auto position = [&](double hz) {
        const double reach_hz =
            std::min(tuning.usable_share + SHARE_ROUNDING, 1.0) * tuning.rate_hz / 2;
        return std::clamp(hz - tuning.center_hz, -reach_hz, reach_hz) / bin_hz +
               bins / 2 + 0.5;
    };
    const bool sweeping = tuning.hop >= 0;
    std::vector<band_bins> layout;
    int index = -1;
    for (const auto& band : plan.bands_at(tuning.center_hz, tuning.rate_hz)) {
        index++;
        const auto [low_hz, high_hz] =
            sweeping ? hop_share(band, tuning) : std::pair(band.low_hz, band.high_hz);
        if (sweeping && high_hz - low_hz < 1e-3)
            continue;
        const double low = position(low_hz), high = position(high_hz);
        const double width_hz = band.high_hz - band.low_hz;
        const bool ignored = std::any_of(
            plan.ignored_hz.begin(), plan.ignored_hz.end(), [&](const auto& range) {
                return range.first < band.high_hz && range.second > band.low_hz;
            });
        // Only whole bins are pooled: one that straddles an edge would speak for a
        // neighbour.
        int first = std::ceil(low - 1e-6), count = std::floor(high + 1e-6) - first;
        if (count < 1) {
            first = std::min<int>((low + high) / 2, bins - 1);
            count = 1;
        }
        const double judged_hz = (high - low) * bin_hz;
        layout.push_back(
            {band,
             index,
             ignored || judged_hz < 1e-3 * bin_hz ? 0
                                                  : std::min(1.0, judged_hz / width_hz),
             sweeping || judged_hz > std::max(width_hz - bin_hz, 0.9 * width_hz),
             ignored,
             bin_hz > width_hz * (1 + WIDTH_TOLERANCE),
             low,
             high,
             first,
             count});
    }
    return layout;
}

} // namespace gr::specsense
