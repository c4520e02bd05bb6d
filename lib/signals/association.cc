// SPDX-License-Identifier: GPL-3.0-or-later
#include "association.h"
#include "kinship.h"
#include "lobes.h"

namespace gr::specsense
{
namespace
{

// A segment and a track meet if this share of the narrower one lies in the other.
constexpr float LEAST_OVERLAP = 0.3f;
constexpr float NESTED_SHARE = 0.7f;
// Frequency modulation widens a signal and keeps its power. So a segment holds a new
// signal if it has half as much again as its tracks, and that lies outside their bands.
constexpr double NEW_POWER_SHARE = 0.5;
constexpr float NEW_POWER_SIGMAS = 8;
constexpr double NEW_POWER_RATIO = 30; // No fade lifts a signal 15 dB over its mean
// What is left where a signal was is another one, if it has under a quarter of its width
// and of its power.
constexpr double LEFTOVER_SHARE = 0.25;
// Parts of one signal begin within this many frames, or the time that they take to show.
constexpr double TOGETHER_FRAMES = 1.5, TOGETHER_RESPONSES = 3;
// A line shows through a wider signal if it has 6 dB more power in its bins.
constexpr double SHOWS_RATIO = 4;
// Noise passes this in under one band of 300, and is then followed for a moment.
constexpr float LEAST_NEW_EVIDENCE = 5.7f;
constexpr double CLEAR_SNR = 2;
// A track is two signals if most of its energy came in two segments, which each hold
// more than skirts do.
constexpr double PARTED_SHARE = 0.7, LEAST_PART_SHARE = 0.01;

void give(frame_view& frame, track& to, const segment& part)
{
    auto& has = to.seen.part;
    has =
        has ? measured(frame, has->core.joined(part.core), has->reach.joined(part.reach))
            : part;
}

bool began_together(const frame_view& frame, const track& a, const track& b)
{
    return std::abs(a.first_rise() - b.first_rise()) <
           std::max(a.joined_frames > 1 || !a.is_real() || !b.is_real()
                        ? TOGETHER_FRAMES * frame.length_s()
                        : 0,
                    TOGETHER_RESPONSES * std::max(a.response_s(), b.response_s()));
}

bool holds_new_signal(const frame_view& frame,
                      const segment& part,
                      const std::vector<track*>& known)
{
    double usual = 0, inside = 0;
    int covered_to = part.reach.first;
    for (const track* each : known) {
        if (!each->is_settled())
            return false;
        const auto bins = each->extent().widened(1).within({covered_to, part.reach.end});
        usual += std::max(each->level(), each->open->power());
        inside += frame.excess(bins);
        covered_to = std::max(covered_to, bins.end);
    }
    const double least =
        NEW_POWER_SHARE * usual +
        NEW_POWER_SIGMAS * frame.deviation(part.reach.size()) * frame.noise(part.reach);
    return (part.power - inside > least || part.power > NEW_POWER_RATIO * usual) &&
           part.power - usual > least;
}

//! A narrower signal that lies within a wider one's segment.
void nest(frame_view& frame, track& inner, track& outer)
{
    const auto band = inner.band().widened(1).within(frame.watched());
    outer.seen.holes.push_back(band);
    const double cover = frame.level_beside(band) * band.size();
    if (inner.level() > SHOWS_RATIO * cover &&
        frame.excess(band) < SHOWS_RATIO * inner.level()) {
        if (frame.excess(band) > SHOWS_RATIO * cover)
            give(frame, inner, measured(frame, band, band));
    } else {
        inner.seen.is_covered = true;
    }
}

//! Merges those that have proved to be parts of one signal, and drops mere candidates.
void merge_parts(const frame_view& frame, std::vector<track*>& side_by_side)
{
    std::vector<track*> kept;
    for (track* next : side_by_side) {
        track* last = kept.empty() ? nullptr : kept.back();
        const bool both_real = last && last->is_real() && next->is_real();
        if (both_real)
            last->joined_frames++;
        if (!last || (both_real && (!began_together(frame, *last, *next) ||
                                    2 * last->joined_frames <
                                        std::min(last->frames(), next->frames())))) {
            kept.push_back(next);
            continue;
        }
        const auto rank = [](const track* each) {
            return std::tuple(each->is_real(), each->open.has_value(), each->level());
        };
        if (rank(next) > rank(last))
            std::swap(kept.back(), next);
        if (!both_real && !began_together(frame, *kept.back(), *next))
            next->open.reset();
        kept.back()->absorb(*next);
    }
    side_by_side = kept;
}

void share_out(frame_view& frame,
               const segment& part,
               std::vector<track*> known,
               track* fresh)
{
    known.erase(std::remove_if(known.begin(),
                               known.end(),
                               [](track* each) { return each->is_dead(); }),
                known.end());
    if (fresh) {
        give(frame, *fresh, part);
        for (track* each : known)
            nest(frame, *each, *fresh);
        return;
    }
    std::vector<track*> outer;
    std::vector<std::pair<track*, track*>> nested;
    for (track* each : known) {
        track* around = nullptr;
        for (size_t i = 0; each->is_settled() && i < known.size() && !around; i++)
            if (known[i]->open && known[i]->extent().size() > each->extent().size() &&
                each->band().share_in(known[i]->extent()) > NESTED_SHARE &&
                !began_together(frame, *each, *known[i]))
                around = known[i];
        if (around)
            nested.push_back({each, around});
        else
            outer.push_back(each);
    }
    merge_parts(frame, outer);
    int first = part.reach.first;
    for (size_t i = 0; i < outer.size(); i++) {
        int end = part.reach.end;
        if (i + 1 < outer.size()) {
            const bin_range gap{outer[i]->band().end, outer[i + 1]->band().first};
            end = std::clamp(valley_in(frame, gap.within(part.reach)), first, end);
        }
        const bin_range reach{first, end};
        if (outer.size() == 1)
            give(frame, *outer[i], part);
        else if (const auto core = part.core.within(reach); !core.empty())
            give(frame, *outer[i], measured(frame, core, reach));
        first = end;
    }
    for (const auto& [inner, around] : nested)
        nest(frame, *inner, *around);
}

bool meet(const track& each, const segment& part)
{
    const auto extent = each.extent();
    return std::max(extent.share_in(part.band.joined(part.core)),
                    part.band.share_in(extent)) >= LEAST_OVERLAP;
}

//! The bin at which a track has proved to be two signals, if it has.
std::optional<int>
parting(const frame_view& frame, track& each, const std::vector<const segment*>& parts)
{
    if (parts.size() < 2 || !each.is_on() || each.is_faint() ||
        each.open->spectrum.empty())
        return {};
    double total = 0, below = 0, widest = 0;
    for (const auto* part : parts)
        total += part->power;
    std::optional<int> bin;
    for (size_t i = 0; i + 1 < parts.size(); i++) {
        below += parts[i]->power;
        const bin_range gap{parts[i]->core.end, parts[i + 1]->core.first};
        if (std::min(below, total - below) > LEAST_PART_SHARE * total &&
            gap.size() > widest) {
            widest = gap.size();
            bin = parts[i]->reach.end;
        }
    }
    const auto outer = [&](bool upper) {
        return **std::max_element(
            parts.begin(), parts.end(), [&](const auto* a, const auto* b) {
                const auto rank = [&](const segment* part) {
                    return std::pair((part->core.first >= *bin) == upper, part->power);
                };
                return rank(a) < rank(b);
            });
    };
    if (!bin || as_tones(frame, outer(false).core, outer(true).core, parts.size() == 2) !=
                    tone_pair::no)
        return {};
    const double energy = total * frame.length_s();
    each.parted_energy += energy;
    return each.parted_energy > PARTED_SHARE * (each.open->spectrum.energy() + energy)
               ? bin
               : std::nullopt;
}

void find_parts(const track& each,
                const std::vector<segment>& segments,
                std::vector<const segment*>& parts)
{
    parts.clear();
    const auto extent = each.extent();
    auto part =
        std::partition_point(segments.begin(), segments.end(), [&](const auto& other) {
            return other.reach.end <= extent.first;
        });
    for (; part != segments.end() && part->reach.first < extent.end; ++part)
        if (meet(each, *part))
            parts.push_back(&*part);
}

bool is_leftover(const track& each, const std::vector<const segment*>& parts)
{
    double power = 0, bins = 0;
    for (const auto* part : parts) {
        power += part->power;
        bins += part->band.size();
    }
    return each.is_real() && !each.is_on() && !each.is_faint() &&
           power < LEFTOVER_SHARE * each.level() &&
           bins < LEFTOVER_SHARE * each.band().size();
}

} // namespace

void associate(frame_view& frame,
               const std::vector<segment>& segments,
               instant watched_since,
               tracks& all)
{
    std::vector<std::vector<track*>> met(segments.size());
    std::vector<const segment*> parts;
    for (size_t t = 0; t < all.size(); t++) {
        auto& each = *all[t];
        each.seen = {};
        find_parts(each, segments, parts);
        if (const auto bin = parting(frame, each, parts)) {
            all.push_back(std::make_shared<track>(each.split(*bin)));
            find_parts(each, segments, parts);
        }
        if (!is_leftover(each, parts))
            for (const auto* part : parts)
                met[part - segments.data()].push_back(&each);
    }
    for (size_t s = 0; s < segments.size(); s++) {
        const auto& part = segments[s];
        std::sort(met[s].begin(), met[s].end(), [](const track* a, const track* b) {
            return a->center() < b->center();
        });
        track* fresh = nullptr;
        const bool stands_out =
            part.evidence > LEAST_NEW_EVIDENCE || frame.snr(part.core) > CLEAR_SNR;
        if (stands_out && (met[s].empty() || holds_new_signal(frame, part, met[s])))
            fresh = all.emplace_back(std::make_shared<track>(watched_since)).get();
        share_out(frame, part, std::move(met[s]), fresh);
    }
}

} // namespace gr::specsense
