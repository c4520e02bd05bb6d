// SPDX-License-Identifier: GPL-3.0-or-later
#include "matching.h"
#include "kinship.h"
#include "lobes.h"

namespace gr::specsense
{
namespace
{

using segment_list = std::vector<const segment*>;

// A segment meets a track if this share of the narrower one lies in the other, taking the
// track's main lobe; or if nearly all of it lies in the track's band.
constexpr float LEAST_OVERLAP = 0.3f, INSIDE_SHARE = 0.8f;
// What is left where a signal was is another one, if it has under a quarter of its width
// and of its power.
constexpr double LEFTOVER_SHARE = 0.25;
// A track is two signals if most of its energy came in two segments, which each hold more
// than skirts do. In the skirts themselves, a sidelobe may hold up to a tenth.
constexpr double PARTED_SHARE = 0.7, LEAST_PART_SHARE = 0.01, LEAST_PART_IN_SKIRTS = 0.1;
// A segment is a track's sidelobe if that has had about as much power there, within 5 dB.
constexpr double SIDELOBE_RATIO = 3;
// A signal has hopped if its power turns up nearby with no pause, to within 2.5 dB.
constexpr double HOP_RATIO = 1.8, HOP_PAUSE_SHARE = 0.2, HOP_WIDTHS = 24,
                 HOP_SPAN_SHARE = 0.15;

double power_of(const segment_list& parts)
{
    double power = 0;
    for (const auto* part : parts)
        power += part->power;
    return power;
}

//! The segments that reach into those bins, as indices.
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

segment_list parts_of(const track& each, const std::vector<segment>& segments)
{
    segment_list parts;
    const auto main = each.main_lobe(), near = segments_in(segments, each.extent());
    for (int s = near.first; s < near.end; s++) {
        const auto& part = segments[s];
        if (std::max(main.share_in(part.band.joined(part.core)),
                     part.band.share_in(main)) >= LEAST_OVERLAP ||
            part.band.share_in(each.extent()) >= INSIDE_SHARE)
            parts.push_back(&part);
    }
    return parts;
}

bool is_leftover(const track& each, const segment_list& parts)
{
    double bins = 0;
    for (const auto* part : parts)
        bins += part->band.size();
    return each.is_real() && !each.is_on() && !each.is_faint() &&
           power_of(parts) < LEFTOVER_SHARE * each.level() &&
           bins < LEFTOVER_SHARE * each.band().size();
}

//! The bin at which a track has proved to be two signals, if it has.
std::optional<int>
parting(const frame_view& frame, track& each, const segment_list& parts)
{
    if (parts.size() < 2 || !each.is_on() || each.is_faint() ||
        each.open->spectrum.empty())
        return {};
    const double total = power_of(parts);
    double below = 0, deepest = INFINITY;
    auto upper = parts.end();
    for (auto next = parts.begin() + 1; next != parts.end(); ++next) {
        below += next[-1]->power;
        const auto valley = valley_bins(frame, {next[-1]->core.end, (*next)->core.first});
        const double least =
            frame.snr(valley) > 1 ? LEAST_PART_IN_SKIRTS : LEAST_PART_SHARE;
        if (std::min(below, total - below) > least * total &&
            frame.snr(valley) < deepest) {
            deepest = frame.snr(valley);
            upper = next;
        }
    }
    const auto strongest = [](auto first, auto end) {
        return (*std::max_element(
                    first, end, [](auto* a, auto* b) { return a->power < b->power; }))
            ->core;
    };
    if (upper == parts.end() || as_tones(frame,
                                         strongest(parts.begin(), upper),
                                         strongest(upper, parts.end()),
                                         parts.size() == 2) != tone_pair::no)
        return {};
    const double energy = total * frame.length_s();
    each.parted_energy += energy;
    if (each.parted_energy < PARTED_SHARE * (each.open->spectrum.energy() + energy))
        return {};
    return (*upper)->reach.first;
}

bool is_sidelobe(const frame_view& frame, const track& each, const segment& part)
{
    const auto& spectrum = each.open->spectrum;
    const double scale = frame.excess(each.band()) / spectrum.energy_in(each.band());
    return part.power < SIDELOBE_RATIO * scale * spectrum.energy_in(part.reach) &&
           lies_in_skirts(frame, part.core, each.band());
}

//! As slow FSK does from tone to tone, and a chirp from its top to its bottom.
bool has_hopped(const frame_view& frame,
                const track& each,
                double power_left,
                const segment& part)
{
    const double ratio = (power_left + part.power) / each.level();
    if (ratio > HOP_RATIO || ratio < 1 / HOP_RATIO)
        return false;
    std::vector<power_step> old_steps, new_steps;
    frame.steps(each.main_lobe(), frame.watched(), old_steps);
    frame.steps(part.band, frame.watched(), new_steps);
    if (on_level(new_steps) < each.level() / HOP_RATIO)
        return false;
    for (size_t s = 0; s < old_steps.size(); s++) {
        const double both = (old_steps[s].excess + new_steps[s].excess) / each.level();
        if (both < HOP_PAUSE_SHARE || both > HOP_RATIO)
            return false;
    }
    return true;
}

} // namespace

std::vector<std::vector<track*>>
match(const frame_view& frame, const std::vector<segment>& segments, tracks& all)
{
    std::vector<std::vector<track*>> met(segments.size());
    std::vector<double> powers;
    for (size_t t = 0; t < all.size(); t++) {
        auto& each = *all[t];
        auto parts = parts_of(each, segments);
        if (const auto bin = parting(frame, each, parts)) {
            all.push_back(std::make_shared<track>(each.split(*bin)));
            parts = parts_of(each, segments);
        }
        powers.push_back(power_of(parts));
        if (!is_leftover(each, parts))
            for (const auto* part : parts)
                met[part - segments.data()].push_back(&each);
    }
    // What no track has met may still be one's sidelobe, or where it has gone.
    for (size_t t = 0; t < all.size(); t++) {
        auto& each = *all[t];
        if (!each.is_on() || each.is_faint() || each.open->spectrum.empty())
            continue;
        const auto in_skirts = segments_in(segments, each.open->spectrum.bins());
        for (int s = in_skirts.first; s < in_skirts.end; s++)
            if (met[s].empty() && is_sidelobe(frame, each, segments[s]))
                met[s].push_back(&each);
        if (powers[t] > (1 - HOP_PAUSE_SHARE) * each.level() || !each.may_hop())
            continue;
        const int reach =
            std::min(HOP_WIDTHS * each.main_lobe().size(), HOP_SPAN_SHARE * frame.size());
        const auto nearby = segments_in(segments, each.extent().widened(reach));
        for (int s = nearby.first; s < nearby.end; s++)
            if (met[s].empty() && has_hopped(frame, each, powers[t], segments[s]))
                met[s].push_back(&each);
    }
    return met;
}

} // namespace gr::specsense
