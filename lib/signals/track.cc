// SPDX-License-Identifier: GPL-3.0-or-later
#include "track.h"

#include <numeric>

namespace gr::specsense
{
namespace
{

// While the model sees a signal, what is 30 dB down is its keying's leakage. While it
// does not, what is 10 dB down is another signal's skirts.
constexpr double SEEN_LEAK_SHARE = 1e-3, UNSEEN_LEAK_SHARE = 0.1;
// A pause of under a tenth of a signal's length so far is a fade, up to half a second.
constexpr double FADE_SHARE = 0.1, LONGEST_FADE_S = 0.5;
// A short pulse with no modulation of its own is a symbol of on-off keying, whose pauses
// last up to 10 ms. Its length times its width is near 1, or some more if it chirps.
constexpr double SYMBOL_PAUSE_S = 0.01, SYMBOL_TIME_BANDWIDTH = 16, CARRIER_BINS = 3.5;
// The network carries evidence from frame to frame, so later frames add only a share.
constexpr double LATER_EVIDENCE_SHARE = 0.25;
constexpr float STILL_THERE_EVIDENCE = 3; // Noise gives this in one frame of twenty
// Power alone keeps a signal going for this long after the model last saw it.
constexpr double UNSEEN_S = 1;
// A signal that has always been on is taken to go on under another, for this long.
constexpr double LONGEST_HIDDEN_S = 30;
constexpr double HIDING_RATIO = 2, HIDING_SIGMAS = 5;
constexpr int SETTLED_FRAMES = 3, CANDIDATE_FRAMES = 4, LEVEL_FRAMES = 2;
// Steps are taken where nine tenths of the power lie, since the rest adds mostly noise.
constexpr double STEP_TAIL = 0.05;

} // namespace

bool track::is_settled() const
{
    return open && open->is_real && d_frames >= SETTLED_FRAMES;
}

double track::on_s() const
{
    return open->on_s + (is_on() ? d_timer.fall() - d_pulse_start : 0);
}

//! Under a narrower signal, this one is taken to be as high as it is on the lower side.
void track::fill_holes(const frame_view& frame)
{
    d_excess.assign(frame.excess() + d_reach.first, frame.excess() + d_reach.end);
    d_foreign = 0;
    for (auto hole : seen.holes) {
        hole = hole.within(d_reach);
        const int side = std::max(hole.size(), 2);
        const double level = std::min(frame.excess({hole.first - side, hole.first}),
                                      frame.excess({hole.end, hole.end + side})) /
                             side;
        if (frame.excess(hole) <= level * hole.size())
            continue;
        for (int k = hole.first; k < hole.end; k++)
            d_foreign += std::exchange(d_excess[k - d_reach.first], level) - level;
    }
}

bool track::is_hidden(const frame_view& frame) const
{
    if (seen.part || !is_on())
        return seen.is_covered && !seen.part;
    if (seen.is_covered)
        return true;
    const auto doubt = frame.header().doubt;
    if (doubt != frame_doubt::none && frame.excess(d_band) < level() / HIDING_RATIO &&
        level() < frame.noise(d_band) * 10)
        return true;
    return frame.excess(d_band) >
           HIDING_RATIO * level() +
               HIDING_SIGMAS * frame.deviation(d_band.size()) * frame.noise(d_band);
}

void track::choose_steps(const frame_view& frame)
{
    bin_range band;
    if (seen.part)
        band = occupied(d_excess.data(), d_reach, STEP_TAIL).bins();
    const auto& known = open ? *open : d_rising;
    const bool faint = d_frames && d_timer.response_s() > frame.length_s();
    if (known.has_spectrum())
        band = faint ? known.edges(STEP_TAIL).bins()
                     : band.joined(known.edges(STEP_TAIL).bins());
    if (band.empty())
        band = d_band;
    // A cell holds the noise of 8 bins, which would bury a faint line.
    if (band.size() < CELL_BINS && frame.excess(band) < frame.noise(band) * 2 &&
        level() < frame.noise(band) * 2 && d_frames)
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

void track::begin_pulse(double step_s)
{
    d_pulse_start = d_timer.rise();
    if (d_pulse_start - d_watched_since < d_timer.response_s() * 0.75)
        d_pulse_start = d_watched_since;
    if (!std::exchange(d_has_risen, true))
        d_first_rise = d_pulse_start;
    if (open && d_pulse_start - open->end > d_longest_pause_s)
        end_burst();
    if (!open) {
        open = std::exchange(d_rising, {});
        open->start = d_pulse_start;
        open->step_s = step_s;
    }
}

void track::end_pulse(double bin_hz)
{
    const double pulse_s = d_timer.fall() - d_pulse_start;
    open->on_s += pulse_s;
    open->end = d_timer.fall();
    open->evidence += d_timer.evidence();
    const double bins = open->has_spectrum() && open->end - open->start > d_frame_s
                            ? open->concentration_bins()
                            : effective_bins(d_excess.data(), d_excess.size());
    const bool is_symbol = pulse_s * bins * bin_hz < SYMBOL_TIME_BANDWIDTH ||
                           (bins < CARRIER_BINS && pulse_s < SYMBOL_PAUSE_S);
    d_longest_pause_s =
        std::max({is_symbol ? SYMBOL_PAUSE_S : 0,
                  std::min(FADE_SHARE * (open->end - open->start), LONGEST_FADE_S),
                  d_timer.response_s() * 0.5});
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
        if (!d_timer.advance(d_steps[s], leak_share, LEVEL_FRAMES * frame.length_s()))
            continue;
        if (!is_on()) {
            end_pulse(frame.bin_hz());
            int last = s;
            while (last > 0 && d_timer.fall() < d_steps[last - 1].begin)
                last--;
            d_pieces.back().end_step = std::min(s, last + 1);
            continue;
        }
        begin_pulse(d_steps[s].length_s());
        int first = s;
        while (first > 0 && d_pulse_start < d_steps[first - 1].end)
            first--;
        if (d_pieces.empty() || d_pieces.back().ended_index >= 0)
            d_pieces.push_back({-1, first, count});
        d_pieces.back().end_step = count;
    }
    if (is_on())
        open->end = d_timer.fall();
}

//! The slices say how much of each cell's power is this burst's, and the frame how it
//! lies.
void track::measure_piece(const frame_view& frame, const piece& part, burst& into)
{
    std::vector<float> own(d_excess.size());
    const int cells = cell_count(frame.size());
    for (int c = std::min(d_reach.first / CELL_BINS, cells - 1);
         c < cells && CELL_BINS * c < d_reach.end;
         c++) {
        const bin_range cell{CELL_BINS * c, cell_end(c, frame.size())};
        double energy = 0, weights = 0;
        for (int s = part.first_step; s < part.end_step; s++)
            energy += frame.cell_excess(d_steps[s].row, c) * d_steps[s].length_s();
        for (int k = cell.first; k < cell.end; k++)
            weights += std::max(frame.excess()[k], 0.0f);
        const auto bins = cell.within(d_reach);
        for (int k = bins.first; weights > 0 && k < bins.end; k++)
            own[k - d_reach.first] =
                energy * std::max(d_excess[k - d_reach.first], 0.0f) / weights;
    }
    into.add(d_reach, own.data(), frame.floor() + d_reach.first, 1);
    into.add_energy(std::accumulate(own.begin(), own.end(), 0.0));
}

void track::measure(const frame_view& frame)
{
    if (d_pieces.size() > 1) {
        for (const auto& part : d_pieces)
            measure_piece(
                frame, part, part.ended_index < 0 ? *open : ended[part.ended_index]);
        return;
    }
    if (d_pieces.empty() && (open || !d_timer.is_turning())) {
        d_rising = {};
        return;
    }
    auto& into = d_pieces.empty()                   ? d_rising
                 : d_pieces.front().ended_index < 0 ? *open
                                                    : ended[d_pieces.front().ended_index];
    if (!d_pieces.empty() && d_pieces.front().end_step == 0 && into.has_spectrum())
        return;
    // The frame's spectrum does not see what the window across its start does.
    const auto& first = d_steps.front();
    const double seen_s =
        first.row == 0 ? frame.length_s() - first.length_s() : frame.length_s();
    into.add(d_reach, d_excess.data(), frame.floor() + d_reach.first, seen_s);
    into.add_energy(std::accumulate(d_excess.begin(), d_excess.end(), 0.0) * seen_s +
                    (first.row == 0 ? first.excess * first.length_s() : 0));
    d_band = into.edges().bins();
    into.peak_snr = std::max(into.peak_snr, level() / frame.noise(d_band));
}

void track::advance(frame_view& frame)
{
    d_frame_s = frame.length_s();
    d_pieces.clear();
    if (is_hidden(frame))
        return pass(frame.end());
    if (seen.part) {
        d_reach = seen.part->reach;
        d_last_band = seen.part->band;
        const float evidence = seen.part->evidence;
        d_evidence += std::max(0.0f, evidence - std::max(d_best_evidence, 0.0f)) +
                      LATER_EVIDENCE_SHARE *
                          std::clamp(evidence, 0.0f, std::max(d_best_evidence, 0.0f));
        d_best_evidence = std::max(d_best_evidence, evidence);
        if (d_band.empty())
            d_band = d_last_band;
        // A faint signal shows the model now one part of its band, and now another.
        if (d_frames && d_timer.response_s() > frame.length_s() / 4)
            d_reach = d_reach.joined(d_band);
    } else {
        d_reach = d_last_band = d_band;
    }
    if (seen.part || (is_on() && frame.evidence(d_band) > STILL_THERE_EVIDENCE))
        d_last_seen = frame.end();
    fill_holes(frame);
    choose_steps(frame);

    const double frame_level = on_level(d_steps);
    const auto& step = d_steps.front();
    const double least_level = step.noise / std::sqrt(step.looks * d_steps.size());
    if (!d_frames)
        d_timer.set_level(std::max(frame_level, least_level));
    else if (seen.part && frame_level > 5 * least_level &&
             (frame_level > 4 * level() || (!is_on() && !d_timer.is_turning())))
        d_timer.set_level(frame_level);
    // Only the model can bring a clear signal back.
    if (seen.part || is_on() || d_timer.response_s() > frame.length_s() / 4 ||
        !d_has_risen)
        time_steps(frame);
    measure(frame);
    if (is_on() && d_hidden_s > 0)
        open->skip(d_hidden_s);
    d_hidden_s = 0;
    d_frames++;
    age(frame.end(), frame.length_s());
}

void track::pass(instant now)
{
    d_pieces.clear();
    d_hidden_s += now - std::max(d_last_seen, d_timer.fall()) > 0 ? d_frame_s : 0;
    if (!is_on())
        return age(now, d_frame_s);
    const double limit_s = has_onset()
                               ? std::min(open->end - open->start, LONGEST_HIDDEN_S)
                               : LONGEST_HIDDEN_S;
    d_last_seen = now;
    if (d_hidden_s > std::max(limit_s, d_frame_s))
        finish(d_timer.fall());
}

void track::age(instant now, double frame_s)
{
    const double unseen_s = now - d_last_seen;
    if (is_on()) {
        const bool is_candidate = !open->is_real;
        if (unseen_s > std::max(UNSEEN_S, CANDIDATE_FRAMES * frame_s) ||
            (is_candidate && unseen_s > CANDIDATE_FRAMES * frame_s))
            finish(std::min(d_timer.fall(), d_last_seen));
        return;
    }
    const instant quiet_until = d_timer.is_turning() ? d_timer.rise() : now;
    if (open && (quiet_until - open->end > d_longest_pause_s + open->step_s ||
                 unseen_s > UNSEEN_S))
        end_burst();
    d_dead = !open && (!d_timer.is_turning() || unseen_s > CANDIDATE_FRAMES * frame_s);
}

void track::finish(instant now)
{
    d_pieces.clear();
    if (is_on()) {
        const bool goes_on = !d_timer.is_half_turned() && !d_hidden_s;
        open->end = std::max(open->start, goes_on ? now : std::min(now, d_timer.fall()));
        open->on_s += std::max(0.0, std::min(open->end, d_timer.fall()) - d_pulse_start);
        open->evidence += d_timer.evidence();
    }
    if (open)
        end_burst();
    d_timer = {};
    d_dead = true;
}

void track::absorb(track& other)
{
    if (open && other.open) {
        if (other.open->start < open->start) {
            open->on_s += std::min(open->start, other.open->end) - other.open->start;
            open->start = other.open->start;
        }
        open->absorb(*other.open);
    }
    d_band = d_band.joined(other.d_band);
    d_evidence = std::max(d_evidence, other.d_evidence);
    d_best_evidence = std::max(d_best_evidence, other.d_best_evidence);
    other.d_dead = true;
}

} // namespace gr::specsense
