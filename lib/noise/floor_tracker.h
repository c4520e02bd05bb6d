// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "quiet_spectrum.h"
#include "slice_reader.h"
#include <gnuradio/specsense/feature_extractor.h>

#include <optional>

namespace gr::specsense
{

//! Buffers that the trackers of all tunings share.
struct tracker_workspace {
    explicit tracker_workspace(int fft_size)
        : fit(fft_size), equalised(fft_size), scaled(fft_size), paused(fft_size)
    {
    }

    level_fit fit;
    std::vector<float> equalised, scaled, paused;
};

/*!
 * The noise floor of one tuning and gain, through changes of level that nobody announced.
 *
 * The usual quiet spectrum learns only at its own level. While the whole span is above or
 * below that, frames are judged against a provisional one, which takes its place if the
 * change lasts. docs/detection.md names each rule.
 */
class floor_tracker
{
public:
    //! The baseline may be null, and must outlive this.
    floor_tracker(int fft_size, bool fixed_gain, const receiver_baseline* baseline);

    //! Returns what the frame was judged against, and sets the header's doubt.
    quiet_spectrum& update(const float* spectrum,
                           const pauses& between,
                           frame_header& header,
                           tracker_workspace& workspace);
    //! The noise in each bin of the last frame, in power per Hz.
    void noise(float* out) const;
    //! Added to ln of the last frame's peaks in time, so that a step in gain makes none.
    float peak_offset() const { return d_peak_offset; }
    //! Independent FFTs that the last frame was taken to hold.
    float averages() const { return d_averages; }
    //! From now on, a rise of the whole span is a signal.
    void fix_gain() { d_fixed_gain = true; }
    //! Null before the first frame.
    quiet_spectrum* usual() { return d_usual ? &*d_usual : nullptr; }

private:
    struct frame_view;
    enum class phase { usual, dip, rise };

    level_change classify(const frame_view& frame, bool& pauses_are_floor);
    frame_doubt follow_usual(const frame_view& frame, const level_change& change);
    void follow_provisional(const frame_view& frame);
    frame_doubt follow_dip(const frame_view& frame, const level_change& change);
    frame_doubt follow_rise(const frame_view& frame, const level_change& change);
    void enter(phase next, double now_s);
    void adopt_provisional();
    double distortion_ratio(const frame_header& header, float* scratch) const;
    const quiet_spectrum& current() const
    {
        return d_provisional ? *d_provisional : *d_usual;
    }

    const int d_size;
    bool d_fixed_gain;
    const receiver_baseline* const d_baseline;
    std::optional<quiet_spectrum> d_usual, d_provisional;
    bool d_began_overloaded = false;
    bool d_baseline_confirmed = false;
    bool d_sank = false; //!< The last frame lay low, and not as the gain would make it
    phase d_phase = phase::usual;
    double d_phase_start_s = 0, d_provisional_start_s = 0;
    double d_gain_shaped_s = 0; //!< Evidence that the present rise is the gain's
    int d_phase_frames = 0;
    float d_peak_offset = 0, d_averages = 1;
    float d_recent_pauses = 0;
    //! The last rise of the whole span: when it began and ended, and ln of its height.
    struct {
        double start_s = -INFINITY, end_s = -INFINITY;
        float height = 0;
        bool adopted = false;
    } d_last_rise;
};

} // namespace gr::specsense
