// SPDX-License-Identifier: GPL-3.0-or-later
#include "segmenter.h"
#include "kinship.h"
#include "lobes.h"
#include "tones.h"

namespace gr::specsense
{
namespace
{

// Between the tones of FSK lie up to this many ripples, with less power than a tone.
constexpr size_t MOST_RIPPLES = 8;

void join_sidebands(const frame_view& frame, std::vector<bin_range>& lobes)
{
    const double most_gap = SIDEBAND_GAP_HZ / frame.bin_hz();
    std::vector<bin_range> joined;
    for (size_t next = 0; next < lobes.size();) {
        const auto carrier = lobes[next++];
        auto group = carrier;
        while (!joined.empty() && next < lobes.size() &&
               group.first - joined.back().end < most_gap &&
               are_sidebands(frame, joined.back(), carrier, lobes[next])) {
            group = joined.back().joined(lobes[next++]);
            joined.pop_back();
        }
        joined.push_back(group);
    }
    lobes = std::move(joined);
}

void join_tones(const frame_view& frame,
                const known_bins& known,
                std::vector<bin_range>& lobes)
{
    size_t kept = 0;
    for (size_t first = 0; first < lobes.size(); first++) {
        auto& group = lobes[kept++] = lobes[first];
        auto tone = group;
        double between = 0;
        for (size_t next = first + 1;
             next < lobes.size() && next <= first + MOST_RIPPLES + 1;
             next++) {
            if (known.are_strangers(tone, lobes[next]))
                break;
            const double power = frame.excess(lobes[next]);
            if (power > between && known.hold(tone) == known.hold(lobes[next]) &&
                as_tones(frame, tone, lobes[next], next == first + 1) == tone_pair::yes) {
                tone = lobes[first = next];
                group = group.joined(tone);
                between = 0;
            } else if ((between += power) > frame.excess(tone)) {
                break;
            }
        }
    }
    lobes.resize(kept);
}

std::vector<bin_range> cores_of(const frame_view& frame,
                                const known_bins& known,
                                const std::vector<bin_range>& lobes)
{
    struct core {
        bin_range all, low_lobe, high_lobe, main_lobe;
    };
    const auto group = [&](const core& lobes, bin_range facing) {
        return lobe_group{lobes.all, facing, lobes.main_lobe, known.hold(facing)};
    };
    std::vector<core> cores;
    for (const auto lobe : lobes) {
        core next{lobe, lobe, lobe, lobe};
        while (!cores.empty() && are_kin(frame,
                                         group(cores.back(), cores.back().high_lobe),
                                         group(next, next.low_lobe))) {
            const auto& last = cores.back();
            next.all = last.all.joined(next.all);
            next.low_lobe = last.low_lobe;
            if (frame.excess(last.main_lobe) > frame.excess(next.main_lobe))
                next.main_lobe = last.main_lobe;
            cores.pop_back();
        }
        cores.push_back(next);
    }
    std::vector<bin_range> ranges;
    for (const auto& each : cores)
        ranges.push_back(each.all);
    return ranges;
}

} // namespace

bin_range segments_in(const std::vector<segment>& segments, bin_range bins)
{
    const auto count_below = [&](auto is_below) {
        return int(std::partition_point(segments.begin(), segments.end(), is_below) -
                   segments.begin());
    };
    return {
        count_below([&](const segment& part) { return part.reach.end <= bins.first; }),
        count_below([&](const segment& part) { return part.reach.first < bins.end; })};
}

segment measured(frame_view& frame, bin_range core, bin_range reach)
{
    const auto band =
        occupied(frame.excess() + reach.first, reach, BANDWIDTH_TAIL).bins();
    return {core, reach, band, frame.excess(reach), frame.evidence(core)};
}

std::vector<segment>
segments_of(frame_view& frame, const known_bins& known, const std::vector<bool>& ignored)
{
    std::vector<bin_range> lobes;

    find_lobes(frame, known, ignored, lobes);
    join_sidebands(frame, lobes);
    join_tones(frame, known, lobes);
    const auto cores = cores_of(frame, known, lobes);
    std::vector<segment> segments;
    int low_limit = frame.watched().first;
    for (size_t c = 0; c < cores.size(); c++) {
        const auto core = cores[c];
        const int high_limit = c + 1 < cores.size()
                                   ? valley_in(frame, {core.end, cores[c + 1].first})
                                   : frame.watched().end;
        bin_range reach{skirt_end(frame, core.first, -1, low_limit),
                        skirt_end(frame, core.end, 1, high_limit)};
        for (int k = reach.first; !ignored.empty() && k < reach.end; k++)
            if (ignored[k] && k < core.first)
                reach.first = k + 1;
            else if (ignored[k] && k >= core.end)
                reach.end = k;
        low_limit = high_limit;
        segments.push_back(measured(frame, core, reach));
    }
    return segments;
}

} // namespace gr::specsense
