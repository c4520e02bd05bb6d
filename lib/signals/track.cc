// SPDX-License-Identifier: GPL-3.0-or-later
// A track's life: what it sees, when it dies, and how it is merged or split.
#include "track.h"

#include <climits>

namespace gr::specsense
{
namespace
{

// The network carries evidence from frame to frame. So later frames add only a share of
// theirs, and only beyond what a receiver's ripple is given, frame after frame.
constexpr double LATER_EVIDENCE_SHARE = 0.5, RIPPLE_EVIDENCE = 5.5;
constexpr float STILL_THERE_EVIDENCE = 3; // Noise gives this in one frame of twenty
constexpr double WAS_THERE_SHARE = 0.3;   // The frame that the model picks is a high one
// Power alone keeps a signal going for this long after the model last saw it.
constexpr double UNSEEN_S = 1;
// A signal that has always been on is taken to go on under another, for this long.
constexpr double LONGEST_HIDDEN_S = 30;
constexpr double LONGEST_GAP_S = 1; // Of lost samples, after which it is a new signal
constexpr double HIDING_RATIO = 2, HIDING_SIGMAS = 5, DIP_HIDES_SNR = 10;
// With less than this share of its power in its main lobe, a signal has moved.
constexpr double MOVED_SHARE = 0.5;
// A part that is 10 dB weaker may have been something else until now.
constexpr double EQUAL_PART_SHARE = 0.1;
constexpr int SETTLED_FRAMES = 2, CANDIDATE_FRAMES = 4;

} // namespace

bool track::is_settled() const { return is_real() && d_frames >= SETTLED_FRAMES; }

bool track::is_hidden(const frame_view& frame) const
{
    if (seen.part || seen.is_covered)
        return !seen.part;
    if (!is_on() && !is_faint())
        return false;
    const double excess = frame.excess(d_band), noise = frame.noise(d_band);
    if (frame.header().doubt != frame_doubt::none && level() < DIP_HIDES_SNR * noise)
        return true;
    return excess > HIDING_RATIO * level() +
                        HIDING_SIGMAS * frame.deviation(d_band.size()) * noise;
}

//! `places` is the number in which noise could have given the same.
void track::add_evidence(float evidence, float places)
{
    d_later_evidence +=
        LATER_EVIDENCE_SHARE *
        std::max(0.0, std::min(evidence, d_best_evidence) - RIPPLE_EVIDENCE);
    d_best_evidence = std::max(d_best_evidence, evidence);
    d_best_place_evidence = std::max(d_best_place_evidence, evidence - std::log(places));
}

void track::take_sighting(frame_view& frame)
{
    d_reach = extent();
    if (seen.part ||
        (is_on() && is_real() && frame.evidence(d_band) > STILL_THERE_EVIDENCE))
        d_last_seen = frame.end();
    if (!seen.part)
        return;
    const auto& part = *seen.part;
    // A plateau may be the receiver's own filter, unless the model claims most of it.
    if (!frame.header().plateau || 2 * part.core.size() > part.band.size())
        add_evidence(part.evidence,
                     float(frame.watched().size()) / std::max(part.core.size(), 2));
    if (d_band.empty()) {
        d_band = d_main_lobe = part.band;
        d_center = (d_band.first + d_band.end) / 2.0;
    }
    // A faint signal shows the model now one part of its band, and now another.
    d_reach = is_faint() ? part.reach.joined(d_band) : part.reach;
    const bool moved =
        !is_faint() && frame.excess(d_main_lobe.widened(1)) < MOVED_SHARE * part.power;
    d_moved_to = moved ? part.band : bin_range{};
    d_has_moved |= moved;
}

void track::advance(frame_view& frame)
{
    d_frame_s = frame.length_s();
    d_bin_hz = frame.bin_hz();
    if (is_hidden(frame))
        return pass(frame.end(), d_frame_s);
    d_pieces.clear();
    take_sighting(frame);
    fill_holes(frame);
    choose_steps(frame);
    choose_level();
    if (!d_frames)
        d_was_there = frame.usual_excess(d_band) > WAS_THERE_SHARE * frame.excess(d_band);
    // Only the model can bring a clear signal back.
    if (seen.part || is_on() || is_faint() || !d_has_risen)
        time_steps(frame);
    else
        d_timer.settle();
    measure(frame);
    if (open && frame.begin() < open->end)
        open->on_s -= std::min(d_hidden_s, open->on_s);
    d_hidden_s = 0;
    d_frames++;
    age(frame.end());
}

void track::pass(instant now, double length_s)
{
    d_pieces.clear();
    if (!is_real() && !is_on())
        return finish(now);
    if (!is_on())
        return age(now);
    d_hidden_s += length_s;
    d_last_seen = now;
    const double limit_s = has_onset() || !is_real()
                               ? std::min(open->length_s(), LONGEST_HIDDEN_S)
                               : LONGEST_HIDDEN_S;
    if (d_hidden_s > std::max(limit_s, d_frame_s) ||
        length_s > std::max(LONGEST_GAP_S, 2 * d_frame_s))
        finish(d_timer.fall());
}

void track::age(instant now)
{
    const double unseen_s = now - d_last_seen, candidate_s = CANDIDATE_FRAMES * d_frame_s;
    const bool is_lost =
        unseen_s > (is_real() ? std::max(UNSEEN_S, candidate_s) : candidate_s);
    if (is_on()) {
        if (is_lost)
            finish(std::min(d_timer.fall(), d_last_seen));
        return;
    }
    const instant quiet_until = d_timer.is_turning() ? d_timer.rise() : now;
    if (open && (quiet_until - open->end > longest_pause_s() + open->step_s || is_lost))
        end_burst();
    d_dead = !open && (!d_timer.is_turning() || is_lost);
}

void track::finish(instant now)
{
    d_pieces.clear();
    if (is_on()) {
        const bool goes_on = !d_timer.is_half_turned() && !d_hidden_s;
        open->end = std::max(open->start, goes_on ? now : std::min(now, open->end));
    }
    if (open)
        end_burst();
    d_dead = true;
}

void track::discard()
{
    open.reset();
    d_timer = {};
    d_dead = true;
}

void track::adopt_evidence(const track& other)
{
    d_later_evidence = std::max(d_later_evidence, other.d_later_evidence);
    d_best_evidence = std::max(d_best_evidence, other.d_best_evidence);
    d_best_place_evidence = std::max(d_best_place_evidence, other.d_best_place_evidence);
}

void track::absorb(track& other)
{
    if (open && other.open) {
        if (open->start - other.open->start > other.open->step_s &&
            other.level() > EQUAL_PART_SHARE * level()) {
            open->on_s += std::min(open->start, other.open->end) - other.open->start;
            open->start = other.open->start;
            d_first_rise = std::min(d_first_rise, other.d_first_rise);
        }
        open->absorb(*other.open);
    }
    d_band = d_band.joined(other.d_band);
    d_main_lobe = d_main_lobe.joined(other.d_main_lobe);
    adopt_evidence(other);
    other.d_dead = true;
}

track track::split(int bin)
{
    parted_energy = joined_frames = 0;
    d_moved_to = {};
    track upper = *this;
    upper.open->id = -1;
    for (auto [part, bins] :
         {std::pair(this, bin_range{0, bin}), {&upper, {bin, INT_MAX}}}) {
        part->d_timer.set_level(
            part->level() * std::max(part->open->spectrum.crop(bins), BANDWIDTH_TAIL));
        part->place(part->open->spectrum);
    }
    return upper;
}

} // namespace gr::specsense
