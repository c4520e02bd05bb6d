// SPDX-License-Identifier: GPL-3.0-or-later
#include "confirmation.h"

namespace gr::specsense
{
namespace
{

// A frame has about this many boxes of time and frequency for each bin, in which noise
// can stand out by chance.
constexpr double BOXES_PER_BIN = 100;
// No floor is out by 3 dB. Above that, the model need only be as sure as for a busy band
// (1e-3), and above 10 dB it need only tell a transmitter from another's skirts (1e-2).
constexpr double PLAIN_SNR = 2, CLEAR_SNR = 10;
constexpr float PLAIN_EVIDENCE = 6.9f, CLEAR_EVIDENCE = 4.6f;
// A receiver's weak spurs hold up to 6 bins' worth of noise, and a line needs more.
constexpr double PLAIN_LINE_BINS = 16;
// In the filter's stop band, and this soon after a change of level, it may be out by 0
// dB.
constexpr double SURE_SNR = 1, NEW_FLOOR_S = 0.1;
// What blanking leaves in the stop band is under the passband's noise, and lasts for up
// to two frames. The splash can hide the click's own energy, so clicks are remembered.
constexpr double SPLASH_FRAMES = 2, CLICK_MEMORY_S = 1;
// Flicker noise makes a hump on the centre, up to this share of the span wide, and in a
// single frame up to 13 dB high.
constexpr double FLICKER_SHARE = 0.08, FLICKER_SNR = 20;
// Such humps are there all the time, and the model takes them for signals now and then.
// It takes a signal for one in nearly every frame, which adds this much evidence.
constexpr double STEADY_EVIDENCE_PER_FRAME = 0.75, STEADY_MARGIN = 1.5;
// A hump's usual power is over this share of that in the frames that the model picks.
constexpr double KEYED_DUTY = 0.6;
// A narrow hump also swells for a moment, to which the model gives up to about 8.
constexpr float KEYED_EVIDENCE = 8.5f;

bool is_keyed(const frame_view& frame, const track& owner, const burst& each)
{
    return owner.has_onset() && owner.best_evidence() > KEYED_EVIDENCE &&
           frame.usual_excess(owner.band()) < KEYED_DUTY * each.power();
}

bool may_be_hump(const frame_view& frame, const track& owner, double snr)
{
    const auto center = bin_range{frame.size() / 2, frame.size() / 2}.widened(
        FLICKER_SHARE / 2 * frame.size());
    const bool is_centered =
        owner.main_lobe().share_in(center) == 1 &&
        owner.band().within(bin_range{frame.size() / 2, frame.size() / 2 + 1}).size();
    return owner.was_there() && snr < (is_centered ? FLICKER_SNR : SURE_SNR);
}

//! A click fills the receiver's passband, and the model then takes that for a signal.
//! A first frame has nothing before it that could show the passband to be steady.
bool may_be_passband(const frame_view& frame, const track& owner)
{
    return frame.header().plateau && frame.header().depth > 1 &&
           owner.band().size() > frame.size() / 3;
}

//! Blanking a click spreads some of the passband's noise over the stop band.
bool may_be_splash(const frame_view& frame, const track& owner, const burst& each)
{
    return frame.is_filtered_out(owner.band()) &&
           each.on_s < SPLASH_FRAMES * frame.length_s() &&
           each.power() < frame.passband_noise() * each.spectrum.edges().bins().size();
}

} // namespace

bool changes_level(const frame_header& header)
{
    return header.doubt == frame_doubt::floor_rise ||
           header.doubt == frame_doubt::gain_dip;
}

void confirmation::read(const frame_view& frame)
{
    d_frames = d_false_signal_s / frame.length_s();
    d_has_plateau = frame.header().plateau;
    if (frame.blanked_energy() > 0)
        d_clicked_s = frame.end().elapsed_s;
    if (changes_level(frame.header()))
        d_level_changed_s = frame.begin().elapsed_s;
}

bool confirmation::is_real(const frame_view& frame,
                           const track& owner,
                           const burst& each) const
{
    if (each.spectrum.empty() || !(each.power() > 0) ||
        each.evidence < std::log(d_frames * BOXES_PER_BIN * frame.size()))
        return false;
    const double snr = each.snr(), needed = std::log(d_frames);
    const bool is_plain =
        snr > PLAIN_SNR && snr * each.spectrum.edges().bins().size() > PLAIN_LINE_BINS;
    const bool has_clicks = frame.begin().elapsed_s < d_clicked_s + CLICK_MEMORY_S;
    // Frequent packets have been there too, but they pause.
    if ((may_be_hump(frame, owner, snr) ||
         (has_clicks && may_be_passband(frame, owner))) &&
        !(is_plain && is_keyed(frame, owner, each)))
        return owner.evidence() >
               STEADY_MARGIN * needed + STEADY_EVIDENCE_PER_FRAME * owner.frames();
    if (has_clicks && may_be_splash(frame, owner, each))
        return false;
    if ((is_plain && owner.best_evidence() > PLAIN_EVIDENCE) ||
        (snr > CLEAR_SNR && owner.best_evidence() > CLEAR_EVIDENCE && !d_has_plateau))
        return true;
    const bool follows_change = owner.has_onset() && owner.first_rise().elapsed_s <
                                                         d_level_changed_s + NEW_FLOOR_S;
    return owner.evidence() > needed &&
           (snr > SURE_SNR || !(follows_change || frame.is_in_stop_band(owner.band())));
}

} // namespace gr::specsense
