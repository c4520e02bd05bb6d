// SPDX-License-Identifier: GPL-3.0-or-later
#include "floor_tracker.h"
#include "cells.h"

#include <numeric>
#include <utility>

namespace gr::specsense
{
namespace
{

// A rise with the gain's shape becomes the floor after this long, and so within a second.
constexpr double RISE_SETTLES_S = 0.75;
// It takes less if a strong signal has just gone off, which explains it.
constexpr double RELEASE_SETTLES_S = 0.1;
// A frame with another shape takes back this many frames' worth of that time.
constexpr double RESHAPED_PENALTY = 3;
// A rise that went again is remembered as a signal for this long, if it was this high.
constexpr double SIGNAL_MEMORY_S = 30;
constexpr float SIGNAL_RISE = 6 * NEPERS_PER_DB;
// Automatic gain recovers within a few seconds, and until then the usual floor is kept.
constexpr double DIP_SETTLES_S = 5;
// A dip may have sunk signals that only the usual floor showed, so it starts as unknown.
constexpr double DIP_DOUBT_S = 0.2;
// A baseline that the first frames lie under, for this long, is from another gain.
constexpr double BASELINE_TRIAL_S = 0.1;
// Three deep pauses within this time are those between packets; a gain dips once.
constexpr float PACKET_PAUSES = 2.5f, PACKET_MEMORY_S = 0.1f;
// The usual level follows wander with these time constants. A fixed gain only drifts.
constexpr float LEVEL_S = 2, FIXED_LEVEL_S = 60, YOUNG_FRAMES = 16;
// Clipping's products, over the noise: enough to bias the floor, and to fill a band.
constexpr double BIASING_DISTORTION = 0.1, FILLING_DISTORTION = 0.5;
constexpr float FILLING_IMPULSES = 3; // Clicks that raise the noise by 6 dB
// A spur's power may be off its baseline by this share, as one standard deviation.
constexpr float SPUR_TOLERANCE = 0.3f;

//! The spectrum as a receiver with a flat floor and no spurs would have given it.
void equalise(const receiver_baseline& baseline,
              const float* spectrum,
              float averages,
              float level,
              std::vector<float>& out)
{
    const float root_averages = std::min(std::sqrt(averages), 1 / SHAPE_TOLERANCE);
    for (size_t k = 0; k < out.size(); k++) {
        const float floor = baseline.floor[k], spur = baseline.spurs[k];
        const float spread = floor + (1 + SPUR_TOLERANCE * root_averages) * spur;
        out[k] = std::max(level + (spectrum[k] - level * (floor + spur)) / spread, 1e-6f);
    }
}

} // namespace

struct floor_tracker::frame_view {
    const float* spectrum;
    const float* for_usual; //!< Equalised, if the usual quiet spectrum is a baseline's
    const pauses& between;
    tracker_workspace& workspace;
    float averages;
    double start_s, length_s;
    float usable_share;
    bool overloaded = false;

    //! Behind a step in gain, the few slices that are high make the whole spectrum.
    float level_averages() const { return std::max(1.0f, averages / between.unevenness); }
    double end_s() const { return start_s + length_s; }

    level_change
    compared_with(const quiet_spectrum& reference, const float* bins, float ffts) const
    {
        reference.to_own_units(bins, workspace.scaled.data());
        return workspace.fit.compare(reference, workspace.scaled.data(), ffts);
    }
};

floor_tracker::floor_tracker(int fft_size,
                             bool fixed_gain,
                             const receiver_baseline* baseline)
    : d_size(fft_size), d_fixed_gain(fixed_gain || baseline), d_baseline(baseline)
{
}

quiet_spectrum& floor_tracker::update(const float* spectrum,
                                      const pauses& between,
                                      frame_header& header,
                                      tracker_workspace& workspace)
{
    frame_view frame{spectrum,
                     spectrum,
                     between,
                     workspace,
                     header.averages,
                     header.elapsed_s,
                     header.sample_count / header.rate_hz,
                     header.usable_share};
    const auto overloaded = [&] {
        return distortion_ratio(header, workspace.scaled.data()) > BIASING_DISTORTION;
    };
    if (!d_usual && d_baseline)
        d_usual.emplace(d_baseline->residual,
                        d_baseline->floor.data(),
                        d_baseline->averages / header.averages,
                        header.averages);
    // A floor that was learned under overload gives way to the first frame without it.
    const bool fresh = !d_usual || (d_began_overloaded && !overloaded());
    if (fresh) {
        enter(phase::usual, frame.start_s);
        d_usual.emplace(d_size, spectrum, header.averages, header.usable_share);
        d_began_overloaded = overloaded();
    }
    frame.overloaded = !d_began_overloaded && overloaded();
    if (d_usual->has_baseline()) {
        equalise(*d_baseline,
                 spectrum,
                 header.averages,
                 std::exp(d_usual->last_level()),
                 workspace.equalised);
        frame.for_usual = workspace.equalised.data();
    }

    bool pauses_are_floor = false;
    const auto change = classify(frame, pauses_are_floor);
    header.doubt = frame_doubt::none;
    d_peak_offset = 0;
    if (change.kind == level_change::fell) {
        header.doubt = follow_dip(frame, change);
    } else if (change.typical > WANDER_LIMIT && !d_fixed_gain) {
        header.doubt = follow_rise(frame, change);
    } else if (!fresh) {
        enter(phase::usual, frame.start_s);
        header.doubt = follow_usual(frame, change);
    }
    // One step in a first frame may be the gain's, or a packet's edge.
    if (fresh && between.count > 0 && between.count <= 1 && !pauses_are_floor) {
        header.doubt = frame_doubt::gain_dip;
        d_peak_offset = -INFINITY;
    }
    if (pauses_are_floor && !d_provisional && !frame.overloaded)
        d_usual->lower_to(between, header.averages);

    if (distortion_ratio(header, workspace.scaled.data()) > FILLING_DISTORTION)
        header.doubt = frame_doubt::overload;
    else if (header.impulse_ratio > FILLING_IMPULSES)
        header.doubt = frame_doubt::impulses;
    d_averages = d_provisional ? frame.level_averages() : frame.averages;
    return d_provisional ? *d_provisional : *d_usual;
}

level_change floor_tracker::classify(const frame_view& frame, bool& pauses_are_floor)
{
    auto change = frame.compared_with(*d_usual, frame.for_usual, frame.level_averages());
    // Once in a dip, or under a baseline, a low frame need not have the gain's shape.
    if (change.typical < -WANDER_LIMIT &&
        (d_phase == phase::dip || d_usual->has_baseline()))
        change.kind = level_change::fell;
    d_recent_pauses *= std::exp(-frame.length_s / PACKET_MEMORY_S);
    d_recent_pauses += frame.between.count;
    if (d_usual->has_baseline())
        return change;

    const bool packets = d_recent_pauses >= PACKET_PAUSES && d_phase != phase::dip;
    if (frame.between.averages) {
        auto& paused = frame.workspace.paused;
        spread_cells(frame.between.cells.data(), d_size, paused.data());
        auto between =
            frame.compared_with(*d_usual, paused.data(), frame.between.averages);
        pauses_are_floor =
            frame.between.recur && (packets || between.kind != level_change::fell);
        // A rise that lasts to the frame's end may yet be the gain's.
        const bool is_signal =
            packets || frame.between.at_end || change.kind != level_change::rose;
        if (is_signal && change.typical > WANDER_LIMIT && between.typical < WANDER_LIMIT)
            change = {level_change::reshaped, between.followed, between.followed};
        else if (between.kind == level_change::rose)
            change = between;
    }
    if (packets && change.kind == level_change::fell)
        change.kind = level_change::reshaped;
    return change;
}

frame_doubt floor_tracker::follow_usual(const frame_view& frame,
                                        const level_change& change)
{
    auto& usual = *d_usual;
    usual.look(frame.for_usual, change, frame.averages);
    d_baseline_confirmed = true;
    // The model is shown such a rise as a signal. Where it finds none, nothing is free.
    const auto doubt =
        change.kind == level_change::rose ? frame_doubt::floor_rise : frame_doubt::none;
    // The frame in which a dip begins or ends has no clear shape. So a wide signal has
    // gone off only if two whole frames running say so.
    const bool sank = change.kind == level_change::reshaped &&
                      change.typical < change.followed && !frame.between.averages;
    const bool stepped = change.typical < change.followed && frame.between.averages &&
                         d_recent_pauses < PACKET_PAUSES;
    const bool sank_before = std::exchange(d_sank, sank);
    if (frame.overloaded || stepped || (sank && !sank_before))
        return doubt;
    // The first frame's level is no more usual than the next ones'.
    float level_share = usual.depth < YOUNG_FRAMES ? 1 / (usual.depth + 1) : 0;
    level_share = std::max<float>(
        level_share, frame.length_s / (d_fixed_gain ? FIXED_LEVEL_S : LEVEL_S));
    usual.learn(frame.averages,
                frame.length_s,
                usual.has_baseline() ? 0 : std::min(level_share, 0.5f));
    return doubt;
}

void floor_tracker::follow_provisional(const frame_view& frame)
{
    if (d_provisional) {
        const auto change =
            frame.compared_with(*d_provisional, frame.spectrum, frame.level_averages());
        const bool gain_moved =
            change.kind == level_change::fell || change.kind == level_change::rose;
        if (!gain_moved) {
            d_provisional->look(frame.spectrum, change, frame.level_averages());
            d_provisional->learn(
                frame.level_averages(), frame.length_s, 1 / (d_provisional->depth + 1));
            return;
        }
    }
    d_provisional.emplace(
        d_size, frame.spectrum, frame.level_averages(), frame.usable_share);
    d_provisional_start_s = frame.start_s;
}

frame_doubt floor_tracker::follow_dip(const frame_view& frame, const level_change& change)
{
    enter(phase::dip, frame.start_s);
    follow_provisional(frame);
    const double dip_s = frame.end_s() - d_phase_start_s;
    const bool rise_went_again =
        d_last_rise.adopted && !change.opposed &&
        frame.start_s - d_last_rise.start_s < SIGNAL_MEMORY_S &&
        std::abs(change.typical + d_last_rise.height) < WANDER_LIMIT;
    const bool other_gain = d_usual->has_baseline() && !d_baseline_confirmed;
    if (!frame.overloaded &&
        (rise_went_again || dip_s > (other_gain ? BASELINE_TRIAL_S : DIP_SETTLES_S))) {
        adopt_provisional();
        if (rise_went_again)
            d_last_rise.end_s = frame.start_s;
        d_last_rise.adopted = false;
        return frame_doubt::none;
    }
    d_peak_offset = change.typical;
    return frame.start_s - d_provisional_start_s < DIP_DOUBT_S && !other_gain
               ? frame_doubt::gain_dip
               : frame_doubt::none;
}

frame_doubt floor_tracker::follow_rise(const frame_view& frame,
                                       const level_change& change)
{
    const bool gain_shaped = change.kind == level_change::rose;
    enter(gain_shaped || d_phase == phase::rise ? phase::rise : phase::usual,
          frame.start_s);
    d_gain_shaped_s = std::max(
        0.0, d_gain_shaped_s + (gain_shaped ? 1 : -RESHAPED_PENALTY) * frame.length_s);

    // After a rise that went again, the next is a signal too, until it far outlasts it.
    const bool seen_before = !change.opposed &&
                             frame.start_s - d_last_rise.end_s < SIGNAL_MEMORY_S &&
                             change.typical > SIGNAL_RISE;
    const double settles_s =
        std::max(change.opposed ? RELEASE_SETTLES_S : RISE_SETTLES_S,
                 seen_before ? 2 * (d_last_rise.end_s - d_last_rise.start_s) : 0);
    const bool settled = gain_shaped && d_gain_shaped_s > settles_s &&
                         d_phase_frames > 1 && !frame.overloaded;
    if (!settled && (seen_before || !d_gain_shaped_s)) {
        d_provisional.reset();
        return follow_usual(frame, change);
    }
    follow_provisional(frame);
    d_peak_offset = -INFINITY;
    // A plateau is not free as it is, and what lies beside it has not risen.
    if (!settled)
        return d_provisional->shape.has_plateau() ? frame_doubt::none
                                                  : frame_doubt::floor_rise;
    d_last_rise = {d_phase_start_s, -INFINITY, change.typical, true};
    adopt_provisional();
    return frame_doubt::none;
}

void floor_tracker::enter(phase next, double now_s)
{
    d_phase_frames++;
    if (next == d_phase)
        return;
    if (d_phase == phase::rise)
        d_last_rise = {d_phase_start_s, now_s, 0, false};
    d_phase = next;
    d_phase_start_s = now_s;
    d_phase_frames = 1;
    d_gain_shaped_s = 0;
    d_provisional.reset();
}

void floor_tracker::adopt_provisional()
{
    d_usual = std::move(d_provisional);
    d_provisional.reset();
    d_phase = phase::usual;
    d_gain_shaped_s = 0;
}

void floor_tracker::noise(float* out) const
{
    current().noise(out);
    if (!current().has_baseline())
        return;
    for (int k = 0; k < d_size; k++)
        out[k] *= d_baseline->floor[k] + d_baseline->spurs[k];
}

double floor_tracker::distortion_ratio(const frame_header& header, float* scratch) const
{
    if (!header.distortion_power)
        return 0;
    noise(scratch);
    const double density = std::accumulate(scratch, scratch + d_size, 0.0) / d_size;
    return header.distortion_power / (density * header.rate_hz);
}

} // namespace gr::specsense
