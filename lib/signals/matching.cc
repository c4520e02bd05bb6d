// SPDX-License-Identifier: GPL-3.0-or-later
#include "matching.h"
#include "kinship.h"
#include "lobes.h"
#include "tones.h"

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
constexpr double PARTING_VALLEY_SHARE = 0.1; // Or it must reach the floor
// A segment is a track's sidelobe if that has had about as much power there, within 5 dB,
// or if its twin has come with it, as the sidebands of a loud syllable do.
constexpr double SIDELOBE_RATIO = 3, SIDEBAND_SPAN_SHARE = 0.05, KEPT_POWER_RATIO = 1.15;
constexpr double LEAST_SIDEBAND_SNR = 1; // Or its twin may be noise
// A signal may have hopped if a tenth of its power is missing: a tone by up to 24 times
// its width, and a wider one only to the bins beside it, until it is known to move.
constexpr double HOPPED_SHARE = 0.9;
constexpr int TONE_BINS = 8, HOP_WIDTHS = 24, ABUTTING_BINS = 3;

double power_of(const segment_list& parts)
{
    double power = 0;
    for (const auto* part : parts)
        power += part->power;
    return power;
}

segment_list parts_of(const track& each, const std::vector<segment>& segments)
{
    segment_list parts;
    const auto main = each.main_lobe().widened(1),
               near = segments_in(segments, each.extent());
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
    if (upper == parts.end())
        return {};
    const auto lower_lobe = strongest(parts.begin(), upper),
               upper_lobe = strongest(upper, parts.end());
    // Only coming on together can have shown faint tones to be one signal's.
    const auto tones = as_tones(frame, lower_lobe, upper_lobe, parts.size() == 2);
    if (tones == tone_pair::yes || (tones == tone_pair::maybe && each.has_onset()) ||
        deepest > std::max(1.0,
                           PARTING_VALLEY_SHARE *
                               std::min(frame.snr(lower_lobe), frame.snr(upper_lobe))))
        return {};
    const double energy = total * frame.length_s();
    each.parted_energy += energy;
    if (each.parted_energy < PARTED_SHARE * (each.open->spectrum.energy() + energy))
        return {};
    return (*upper)->reach.first;
}

bin_range sideband_range(const frame_view& frame, const track& each)
{
    return each.open->spectrum.bins().widened(std::min<double>(
        SIDEBAND_GAP_HZ / frame.bin_hz(), SIDEBAND_SPAN_SHARE * frame.size()));
}

bool is_sidelobe(const frame_view& frame,
                 const track& each,
                 const segment& part,
                 bool twin_is_taken)
{
    if (frame.may_be_clipping_product(part.power, each.level()))
        return false;
    const auto& spectrum = each.open->spectrum;
    const double scale = frame.excess(each.band()) / spectrum.energy_in(each.band());
    const bool is_usual =
        part.power < SIDELOBE_RATIO * scale * spectrum.energy_in(part.reach);
    const bool is_sideband = !twin_is_taken && part.power < each.level() &&
                             has_twin(frame, part.core, each.center());
    // A pair that only adds power may be two new neighbours, unless it adds little.
    const bool keeps_power =
        frame.excess(each.band()) + 2 * part.power < KEPT_POWER_RATIO * each.level();
    if (is_sideband && keeps_power && frame.snr(part.core) > LEAST_SIDEBAND_SNR &&
        !part.core.within(sideband_range(frame, each)).empty())
        return true;
    return (is_usual || is_sideband) && lies_in_skirts(frame, part.core, each.band());
}

//! As slow FSK does from tone to tone, and a chirp from frame to frame and back to its
//! start.
void follow_hops(const frame_view& frame,
                 track& each,
                 const std::vector<segment>& segments,
                 std::vector<std::vector<track*>>& met)
{
    std::vector<power_step> before, after;
    const auto take_within = [&](int reach) {
        bool found = false;
        const auto range = each.extent().widened(reach);
        const auto nearby = segments_in(segments, range);
        for (int s = nearby.first; s < nearby.end; s++) {
            if (!met[s].empty() || segments[s].band.within(range).empty())
                continue;
            if (before.empty())
                frame.steps(each.main_lobe(), frame.watched(), before);
            frame.steps(segments[s].band, frame.watched(), after);
            // A chirp takes a while to cross the cell that both bands share.
            const int shared_steps =
                reach == ABUTTING_BINS ? std::max<int>(1, before.size() / 3) : 1;
            if (!takes_over(before, after, each.level(), shared_steps))
                continue;
            met[s].push_back(&each);
            for (size_t step = 0; step < before.size(); step++)
                before[step].excess += after[step].excess;
            found = true;
        }
        return found;
    };
    const int width = each.main_lobe().size();
    if (take_within(ABUTTING_BINS) || each.has_moved())
        take_within(frame.size() / 2);
    else if (width <= TONE_BINS)
        take_within(HOP_WIDTHS * width);
}

} // namespace

std::vector<std::vector<track*>>
match(const frame_view& frame, const std::vector<segment>& segments, tracks& all)
{
    std::vector<std::vector<track*>> met(segments.size());
    std::vector<double> powers;
    const size_t old_count = all.size();
    for (size_t t = 0; t < all.size(); t++) {
        auto& each = *all[t];
        auto parts = parts_of(each, segments);
        if (const auto bin = t < old_count ? parting(frame, each, parts) : std::nullopt) {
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
        const auto in_skirts = segments_in(segments, sideband_range(frame, each));
        for (int s = in_skirts.first; s < in_skirts.end; s++) {
            const auto is_rival = [&](const track* other) {
                return other != &each && (other->is_real() || !each.is_real());
            };
            const auto is_taken = [&](const auto& owners) {
                return std::any_of(owners.begin(), owners.end(), is_rival);
            };
            if (is_taken(met[s]) || std::count(met[s].begin(), met[s].end(), &each))
                continue;
            const auto twins =
                segments_in(segments, segments[s].core.mirrored(each.center()));
            if (!is_sidelobe(frame,
                             each,
                             segments[s],
                             std::any_of(met.begin() + twins.first,
                                         met.begin() + twins.end,
                                         is_taken)))
                continue;
            for (track* other : met[s])
                other->discard();
            met[s].assign(1, &each);
        }
        if (powers[t] < HOPPED_SHARE * each.level())
            follow_hops(frame, each, segments, met);
    }
    return met;
}

} // namespace gr::specsense
