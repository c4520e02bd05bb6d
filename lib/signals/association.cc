// SPDX-License-Identifier: GPL-3.0-or-later
#include "association.h"
#include "lobes.h"
#include "statistics.h"

namespace gr::specsense
{
namespace
{

constexpr float NESTED_SHARE = 0.7f;
// Frequency modulation widens a signal and keeps its power. So a segment holds a new
// signal if it has half as much again as its tracks, and that lies outside their bands.
constexpr double NEW_POWER_SHARE = 0.5;
constexpr float NEW_POWER_SIGMAS = 8;
constexpr double NEW_POWER_RATIO = 16; // No fade lifts a signal 12 dB over its mean
// Parts of one signal begin within this many frames, or the time that they take to show.
constexpr double TOGETHER_FRAMES = 1.5, TOGETHER_RESPONSES = 3;
// They are merged if they share a segment in most of their frames, or in this many more
// than they do not.
constexpr int JOINING_FRAMES = 8;
// A line shows through a wider signal if it has 6 dB more power in its bins.
constexpr double SHOWS_RATIO = 4;
// Noise passes this in under one band of 300, and is then followed for a moment.
constexpr float LEAST_NEW_EVIDENCE = 5.7f;
constexpr double CLEAR_SNR = 2;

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
           std::max(a.joined_frames > 2 || !a.is_real() || !b.is_real()
                        ? TOGETHER_FRAMES * frame.length_s()
                        : 0,
                    TOGETHER_RESPONSES * std::max(a.response_s(), b.response_s()));
}

bool holds_new_signal(const frame_view& frame,
                      const segment& part,
                      const std::vector<track*>& known)
{
    double usual = 0, inside = 0;
    bool are_settled = true;
    int covered_to = part.reach.first;
    for (const track* each : known) {
        if (each->frames() == 1 && each->is_on() && !each->is_faint() &&
            part.power < square(NEW_POWER_RATIO) * each->level())
            return false; // That frame may have held no more than this signal's edge
        are_settled &= each->is_settled();
        const auto bins = each->extent().widened(1).within({covered_to, part.reach.end});
        usual += each->usual_power();
        inside += frame.excess(bins);
        covered_to = std::max(covered_to, bins.end);
    }
    const double least =
        NEW_POWER_SHARE * usual +
        NEW_POWER_SIGMAS * frame.deviation(part.reach.size()) * frame.noise(part.reach);
    if (part.power - usual < least)
        return false;
    if (are_settled && part.power - inside > least)
        return true;
    std::vector<power_step> steps;
    frame.steps(part.band, frame.watched(), steps);
    return on_level(steps) > NEW_POWER_RATIO * usual;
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

//! `lower` counts the frames that they have shared.
bool are_one(const frame_view& frame, const track& lower, const track& upper)
{
    const int frames = std::min(lower.frames(), upper.frames());
    const int needed = frames == 1 ? 1 : std::clamp(frames / 2, 2, JOINING_FRAMES);
    const auto one = lower.main_lobe(), other = upper.main_lobe();
    const bool coincide =
        std::min(one.share_in(other), other.share_in(one)) > NESTED_SHARE;
    return began_together(frame, lower, upper) &&
           (coincide || lower.joined_frames > needed);
}

//! Merges those that have proved to be parts of one signal, and drops mere candidates.
void merge_parts(const frame_view& frame, std::vector<track*>& side_by_side)
{
    std::vector<track*> kept;
    for (track* next : side_by_side) {
        track* last = kept.empty() ? nullptr : kept.back();
        const bool both_real = last && last->is_real() && next->is_real();
        if (both_real)
            last->joined_frames += 2;
        if (!last || (both_real && !are_one(frame, *last, *next))) {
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
            if (each->is_real())
                nest(frame, *each, *fresh);
            else
                each->discard();
        return;
    }
    // One that is far weaker than another is not what the segment continues.
    const track* strongest =
        known.empty()
            ? nullptr
            : *std::max_element(known.begin(), known.end(), [](auto* a, auto* b) {
                  return a->usual_power() < b->usual_power();
              });
    const auto is_swamped = [&](track* each) {
        const bool swamped =
            each != strongest && each->frames() > 1 && strongest->frames() == 1 &&
            frame.excess(each->band()) > NEW_POWER_RATIO * each->usual_power();
        each->seen.is_covered |= swamped;
        return swamped;
    };
    known.erase(std::remove_if(known.begin(), known.end(), is_swamped), known.end());
    std::vector<track*> outer;
    std::vector<std::pair<track*, track*>> nested;
    for (track* each : known) {
        track* around = nullptr;
        for (size_t i = 0; each->is_settled() && i < known.size() && !around; i++)
            if (known[i]->open && !known[i]->is_dead() &&
                known[i]->extent().size() > each->extent().size() &&
                each->band().share_in(known[i]->extent()) > NESTED_SHARE &&
                !began_together(frame, *each, *known[i]))
                around = known[i];
        // What comes on within a signal, and is no stronger, is part of it.
        if (around && around->first_rise() < each->first_rise() &&
            each->level() < around->level() && around->is_on())
            around->absorb(*each);
        else if (around)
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
        else if (outer[i]->frames() > 1 &&
                 frame.excess(reach) > NEW_POWER_RATIO * outer[i]->usual_power())
            outer[i]->seen.is_covered = true;
        else if (const auto core = part.core.within(reach); !core.empty())
            give(frame, *outer[i], measured(frame, core, reach));
        first = end;
    }
    for (const auto& [inner, around] : nested)
        nest(frame, *inner, *around);
}

//! A track with several segments reaches across whatever lies between them.
void leave_out_others(track& each,
                      const std::vector<segment>& segments,
                      const std::vector<std::vector<track*>>& met)
{
    if (!each.seen.part)
        return;
    const auto within = segments_in(segments, each.seen.part->reach);
    for (int s = within.first + 1; s + 1 < within.end; s++)
        if (std::count(met[s].begin(), met[s].end(), &each) == 0 &&
            std::any_of(met[s].begin(), met[s].end(), [](const track* other) {
                return other->is_real();
            }))
            each.seen.holes.push_back(segments[s].reach);
}

} // namespace

void associate(frame_view& frame,
               const std::vector<segment>& segments,
               instant watched_since,
               tracks& all)
{
    for (const auto& each : all) {
        each->seen = {};
        each->joined_frames -= each->joined_frames > 0;
    }
    auto met = match(frame, segments, all);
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
        share_out(frame, part, met[s], fresh);
        if (fresh)
            met[s].push_back(fresh);
    }
    for (const auto& each : all)
        leave_out_others(*each, segments, met);
}

} // namespace gr::specsense
