// SPDX-License-Identifier: GPL-3.0-or-later
// A track in time: its pulses, and which of them make one burst.
#include "track.h"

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
// The timer follows a level by itself, unless that jumps by 6 dB.
constexpr double LEVEL_JUMP = 4, RESTART_JUMP = 100, EDGE_STEPS = 3, LEVEL_SIGMAS = 5;
constexpr int LEVEL_FRAMES = 2; // Over which it follows a clear one

} // namespace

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
    d_has_risen = d_was_there = false;
    suspicion = {};
}

void track::begin_pulse(double step_s)
{
    const auto& first = d_steps.front();
    d_pulse_start = d_timer.rise();
    if (const double lead_s = std::exchange(d_lead_s, 0); d_pulse_start < first.end)
        d_pulse_start = first.moved(d_pulse_start, -lead_s / first.length_s());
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
    const auto edges = open->spectrum.empty()
                           ? occupied(d_excess.data(), d_reach, SYMBOL_TAIL)
                           : open->spectrum.edges(SYMBOL_TAIL);
    const double bins = edges.high - edges.low,
                 pulse_s = open->on_s / std::max(open->pulses, 1);
    const bool is_symbol =
        pulse_s < SYMBOL_PAUSE_S && d_band.size() * d_bin_hz < WIDEST_KEYED_HZ &&
        (bins < CARRIER_BINS || (bins * d_bin_hz < WIDEST_SYMBOL_HZ &&
                                 pulse_s * bins * d_bin_hz < SYMBOL_TIME_BANDWIDTH));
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

} // namespace gr::specsense
