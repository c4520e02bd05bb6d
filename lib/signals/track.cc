// SPDX-License-Identifier: GPL-3.0-or-later
#include "track.h"

#include <climits>

namespace gr::specsense
{
namespace
{

// While the model sees a signal, what is 30 dB down is its keying's leakage. While it
// does not, what is 10 dB down is another signal's skirts.
constexpr double SEEN_LEAK_SHARE = 1e-3, UNSEEN_LEAK_SHARE = 0.1;
// A pause of under a tenth of a signal's length so far is a fade, up to half a second.
constexpr double FADE_SHARE = 0.1, LONGEST_FADE_S = 0.5;
// So is a quarter, up to the 8 ms that the fades of a moving transmitter last.
constexpr double FLUTTER_SHARE = 0.25, LONGEST_FLUTTER_S = 0.008;
// What follows a short packet, and is 15 dB weaker, is another transmitter.
constexpr double PACKET_FRAMES = 2, REPLY_SHARE = 0.03;
// A short pulse with no modulation of its own is a symbol of on-off keying, whose pauses
// last up to 10 ms. Its length times the width of 80% of its power is near 1, or some
// tens if it chirps. A carrier's is 2 bins wide, however long it is.
constexpr double SYMBOL_PAUSE_S = 0.01, SYMBOL_TIME_BANDWIDTH = 60, SYMBOL_TAIL = 0.1;
constexpr double CARRIER_BINS = 3;
// Such devices send no faster than 60 kBd, and their widest channels have 500 kHz.
constexpr double WIDEST_SYMBOL_HZ = 70e3, WIDEST_KEYED_HZ = 500e3;
// A click shows in up to three steps. In noise the median cell lies at 0.92 of the mean,
// give or take 0.07. A lump holds no more than a few times what the rest does.
constexpr double CLICK_STEPS = 3, CLICK_LIFT = 1.15, LUMP_RATIO = 5;
// The network carries evidence from frame to frame. So later frames add only a share of
// theirs, and only beyond what a receiver's ripple is given, frame after frame.
constexpr double LATER_EVIDENCE_SHARE = 0.5, RIPPLE_EVIDENCE = 5.5;
constexpr float STILL_THERE_EVIDENCE = 3; // Noise gives this in one frame of twenty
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
constexpr int SETTLED_FRAMES = 2, CANDIDATE_FRAMES = 4, LEVEL_FRAMES = 2;
// Steps are taken where nine tenths of the power lie, since the rest adds mostly noise.
// A clear signal keeps its whole band, for a chirp spends its last moments at the edge.
constexpr double STEP_TAIL = 0.05, CLEAR_BAND_SNR = 4;
// A cell holds the noise of 8 bins, which would bury a line that is fainter than this.
constexpr double LINE_IN_CELL_SNR = 2;
// The timer follows a level by itself, unless that jumps by 6 dB.
constexpr double LEVEL_JUMP = 4, RESTART_JUMP = 100, EDGE_STEPS = 3, LEVEL_SIGMAS = 5;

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

//! Under a narrower signal, this one is taken to be as high as it is on the lower side.
void track::fill_holes(const frame_view& frame)
{
    d_excess.assign(frame.excess() + d_reach.first, frame.excess() + d_reach.end);
    d_foreign = 0;
    for (auto hole : seen.holes) {
        hole = hole.within(d_reach);
        const float level = frame.level_beside(hole);
        if (frame.excess(hole) > level * hole.size())
            for (int k = hole.first; k < hole.end; k++)
                d_foreign += std::exchange(d_excess[k - d_reach.first], level) - level;
    }
}

void track::choose_steps(const frame_view& frame)
{
    const auto& known = open ? open->spectrum : d_rising;
    bin_range band = known.empty() ? bin_range{} : d_main_lobe;
    if (seen.part && (band.empty() || !is_faint()))
        band =
            band.joined(frame.snr(seen.part->band) > CLEAR_BAND_SNR && seen.holes.empty()
                            ? seen.part->band
                            : occupied(d_excess.data(), d_reach, STEP_TAIL).bins());
    if (band.empty())
        band = d_band;
    if (band.size() < CELL_BINS &&
        std::max(level(), frame.excess(band)) < LINE_IN_CELL_SNR * frame.noise(band) &&
        d_frames)
        d_steps.assign(1, frame.whole_step(band));
    else
        frame.steps(band, d_reach, d_steps);
    double foreign = 0;
    for (const auto hole : seen.holes)
        foreign +=
            d_foreign / seen.holes.size() * hole.share_in(band.widened(CELL_BINS / 2));
    for (auto& step : d_steps) {
        step.excess -= foreign;
        step.noise += foreign;
    }
}

void track::choose_level()
{
    const double measured = on_level(d_steps);
    const auto& step = d_steps.front();
    const double error = step.noise / std::sqrt(step.looks * d_steps.size());
    const bool is_paused = !is_on() && !d_timer.is_turning();
    if (!d_frames)
        return d_timer.set_level(std::max(measured, error));
    if (!seen.part || measured < LEVEL_SIGMAS * error)
        return;
    const bool jumps = measured > LEVEL_JUMP * level();
    if (jumps && !(open && open->id >= 0) &&
        !(is_real() && open->length_s() > EDGE_STEPS * open->step_s &&
          measured < RESTART_JUMP * level()))
        restart(measured);
    else if (jumps || is_paused)
        d_timer.set_level(measured);
}

//! What was there before was noise, or no more than this signal's first moment.
void track::restart(double level)
{
    const auto before = open ? open->spectrum : d_rising;
    d_lead_s = d_frames == 1 ? std::clamp(before.energy() / level, 0.0, d_frame_s) : 0;
    d_rising = d_lead_s ? before : burst_spectrum{};
    open.reset();
    d_timer = {};
    d_timer.set_level(level);
    d_has_risen = false;
    suspicion = {};
}

void track::begin_pulse(double step_s)
{
    const auto& first = d_steps.front();
    d_pulse_start = d_timer.rise();
    if (const double lead_s = std::exchange(d_lead_s, 0); d_pulse_start < first.end)
        d_pulse_start =
            d_pulse_start.towards(first.end, -lead_s / (first.end - d_pulse_start));
    if (d_pulse_start - d_watched_since < d_timer.response_s() / 2)
        d_pulse_start = d_watched_since;
    d_counted_to = d_pulse_start;
    if (!std::exchange(d_has_risen, true))
        d_first_rise = d_pulse_start;
    const bool is_another = open && open->length_s() < PACKET_FRAMES * d_frame_s &&
                            !open->spectrum.empty() &&
                            level() < REPLY_SHARE * open->power();
    if (open && (d_pulse_start - open->end > longest_pause_s() || is_another))
        end_burst();
    if (!open) {
        open.emplace();
        open->spectrum = std::exchange(d_rising, {});
        open->start = d_pulse_start;
        open->step_s = step_s;
    }
}

void track::count_pulse()
{
    open->end = std::max(d_timer.fall(), d_pulse_start);
    open->on_s += open->end - std::exchange(d_counted_to, open->end);
    open->evidence += d_timer.take_evidence();
}

//! A click has a lumpy spectrum, and one lump looks like a packet. The rest rises with
//! it.
bool track::is_click(const frame_view& frame, double pulse_s) const
{
    if (pulse_s > CLICK_STEPS * open->step_s)
        return false;
    const auto touches = [&](const power_step& step) {
        return d_pulse_start < step.end && step.begin < open->end;
    };
    const auto is_lifted = [&](int row) {
        const double lift = frame.span_lift(row);
        return lift > CLICK_LIFT &&
               LUMP_RATIO * (lift - 1) * frame.noise(frame.watched()) > level();
    };
    return frame.blanked_energy() > level() * pulse_s ||
           std::any_of(d_steps.begin(), d_steps.end(), [&](const auto& step) {
               return step.row >= 0 && touches(step) && is_lifted(step.row);
           });
}

void track::end_pulse(const frame_view& frame)
{
    count_pulse();
    const double pulse_s = open->end - d_pulse_start;
    open->is_click =
        (open->is_click || d_pulse_start - open->start <= 0) && is_click(frame, pulse_s);
    open->pulses++;
}

double track::longest_pause_s() const
{
    const double bin_hz = d_bin_hz;
    const auto edges = open->spectrum.empty()
                           ? occupied(d_excess.data(), d_reach, SYMBOL_TAIL)
                           : open->spectrum.edges(SYMBOL_TAIL);
    const double bins = edges.high - edges.low,
                 pulse_s = open->on_s / std::max(open->pulses, 1);
    const bool is_symbol =
        pulse_s < SYMBOL_PAUSE_S && d_band.size() * bin_hz < WIDEST_KEYED_HZ &&
        (bins < CARRIER_BINS || (bins * bin_hz < WIDEST_SYMBOL_HZ &&
                                 pulse_s * bins * bin_hz < SYMBOL_TIME_BANDWIDTH));
    return std::max({is_symbol ? SYMBOL_PAUSE_S : 0,
                     std::min(FADE_SHARE * open->length_s(), LONGEST_FADE_S),
                     std::min(FLUTTER_SHARE * open->length_s(), LONGEST_FLUTTER_S),
                     d_timer.response_s() / 2});
}

void track::end_burst()
{
    for (auto& part : d_pieces)
        if (part.ended_index < 0)
            part.ended_index = ended.size();
    ended.push_back(std::move(*open));
    open.reset();
}

void track::time_steps(const frame_view& frame)
{
    const double leak_share = seen.part ? SEEN_LEAK_SHARE : UNSEEN_LEAK_SHARE;
    const int count = d_steps.size();
    if (is_on())
        d_pieces.push_back({-1, 0, count});
    for (int s = 0; s < count; s++) {
        if (!d_timer.advance(d_steps[s], leak_share, LEVEL_FRAMES * d_frame_s))
            continue;
        int edge = s;
        if (!is_on()) {
            end_pulse(frame);
            while (edge > 0 && d_timer.fall() < d_steps[edge - 1].begin)
                edge--;
            d_pieces.back().end_step = std::min(s, edge + 1);
            continue;
        }
        begin_pulse(d_steps[s].length_s());
        while (edge > 0 && d_pulse_start < d_steps[edge - 1].end)
            edge--;
        if (d_pieces.empty() || d_pieces.back().ended_index >= 0)
            d_pieces.push_back({-1, edge, count});
        d_pieces.back().end_step = count;
    }
    if (is_on()) {
        count_pulse();
        open->is_click &= open->end - d_pulse_start < CLICK_STEPS * open->step_s;
    }
}

burst& track::burst_of(const piece& part)
{
    return part.ended_index < 0 ? *open : ended[part.ended_index];
}

//! The slices say how much of each cell's power is this burst's, and the frame how it
//! lies.
void track::measure_piece(const frame_view& frame, const piece& part)
{
    double length_s = 0;
    for (int s = part.first_step; s < part.end_step; s++)
        length_s += d_steps[s].length_s();
    if (!length_s)
        return;
    std::vector<float> own(d_excess.size());
    const int cells = cell_count(frame.size());
    for (int c = std::min(d_reach.first / CELL_BINS, cells - 1);
         c < cells && CELL_BINS * c < d_reach.end;
         c++) {
        const bin_range cell{CELL_BINS * c, cell_end(c, frame.size())};
        double power = 0, weights = 0;
        for (int s = part.first_step; s < part.end_step; s++)
            power +=
                frame.cell_excess(d_steps[s].row, c) * d_steps[s].length_s() / length_s;
        for (int k = cell.first; k < cell.end; k++)
            weights += std::max(frame.excess()[k], 0.0f);
        const auto bins = cell.within(d_reach);
        for (int k = bins.first; weights > 0 && k < bins.end; k++)
            own[k - d_reach.first] =
                power * std::max(d_excess[k - d_reach.first], 0.0f) / weights;
    }
    burst_of(part).spectrum.add(frame, d_reach, own.data(), length_s);
}

void track::place(const burst_spectrum& spectrum)
{
    d_band = spectrum.edges().bins();
    const auto main_lobe = spectrum.edges(STEP_TAIL);
    d_main_lobe = main_lobe.bins();
    d_center = main_lobe.center();
}

void track::measure(const frame_view& frame)
{
    if (d_pieces.empty() && (open || !d_timer.is_turning())) {
        d_rising = {};
        return;
    }
    auto& spectrum = d_pieces.empty() ? d_rising : burst_of(d_pieces.back()).spectrum;
    if (d_pieces.size() > 1) {
        for (const auto& part : d_pieces)
            measure_piece(frame, part);
    } else if (d_pieces.empty() || d_pieces.front().end_step > 0) {
        // The frame's spectrum does not see what the window across its start does.
        const auto& first = d_steps.front();
        const double boundary_s = first.row == 0 ? first.length_s() : 0;
        spectrum.add(frame, d_reach, d_excess.data(), d_frame_s - boundary_s);
        spectrum.add_energy(first.excess * boundary_s);
    }
    if (spectrum.empty())
        return;
    place(spectrum);
    if (open)
        open->peak_snr = std::max(open->peak_snr, level() / frame.noise(d_band));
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
