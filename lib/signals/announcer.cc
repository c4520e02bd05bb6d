// SPDX-License-Identifier: GPL-3.0-or-later
#include "announcer.h"
#include "products.h"

namespace gr::specsense
{
namespace
{

constexpr double LONGEST_SILENCE_S = 10; // Between updates; RESTATED_S in core/records.py
// A signal is announced again when this share of its band lies outside the one announced.
constexpr float OUTGROWN_SHARE = 0.2f;

bool is_signal(const track& owner, const burst& each, bool has_ended)
{
    return each.is_real && !each.is_click && !each.is_merged &&
           !is_product(owner, each, has_ended);
}

} // namespace

std::optional<signal_news>
announcer::on_ended(const frame_view& frame, const track& owner, burst& each)
{
    if (each.id < 0 && !is_signal(owner, each, true))
        return {};
    return news_of(
        frame, each, each.is_merged ? signal_phase::merged : signal_phase::end);
}

std::optional<signal_news>
announcer::on_open(const frame_view& frame, const track& owner, burst& each)
{
    if (each.id < 0) {
        // Its first frame may hold no more than its edge, and its end may join it to
        // others.
        const bool has_shown_itself = owner.frames() > (owner.is_going_off() ? 2 : 1);
        if (has_shown_itself && !owner.is_dead() && is_signal(owner, each, false))
            return news_of(frame, each, signal_phase::begin);
    } else if (each.is_merged || owner.is_dead()) {
        return news_of(frame, each, signal_phase::merged);
    } else if (owner.band().share_in(each.announced.widened(1)) < 1 - OUTGROWN_SHARE) {
        return news_of(frame, each, signal_phase::update);
    } else if (each.length_s() >
               each.restated_s + std::min(each.restated_s, LONGEST_SILENCE_S)) {
        return news_of(frame, each, signal_phase::update, true);
    }
    return {};
}

signal_news announcer::news_of(const frame_view& frame,
                               burst& each,
                               signal_phase phase,
                               bool is_routine)
{
    const bool is_first = each.id < 0;
    if (is_first)
        each.id = d_next_id++;
    const auto edges = each.spectrum.edges();
    if (!is_routine)
        each.announced = edges.bins();
    each.restated_s = each.length_s();
    const auto hz = [&](double position) {
        return frame.header().center_hz +
               (position - frame.size() / 2 - 0.5) * frame.bin_hz();
    };
    const double snr = each.snr();
    return {each.id,
            phase,
            is_first,
            is_routine,
            each.start,
            each.end,
            each.step_s,
            hz(edges.low),
            hz(edges.high),
            each.power() * frame.bin_hz(),
            snr,
            std::max(snr, each.peak_snr),
            frame.header()};
}

} // namespace gr::specsense
