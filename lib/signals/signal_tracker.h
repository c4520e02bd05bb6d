// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "announcer.h"
#include "confirmation.h"
#include "flashes.h"
#include "matching.h"
#include <gnuradio/specsense/band_plan.h>

namespace gr::specsense
{

//! Finds transmissions in frames, on no grid. docs/signals.md explains how.
class signal_tracker
{
public:
    //! Noise is to make at most one signal in `false_signal_s`.
    signal_tracker(const calibration& table,
                   const band_plan& plan,
                   double false_signal_s);

    //! A frame without scores was not observed. Adds to the news.
    void process(const frame_inputs& frame, std::vector<signal_news>& news);
    //! Ends every signal, at the end of the last frame.
    void finish(std::vector<signal_news>& news);

private:
    void tune(const frame_header& header, int size);
    void pass_unseen(const frame_inputs& frame, std::vector<signal_news>& news);
    void follow(bool level_was_changing);
    void report(std::vector<signal_news>& news);

    const std::vector<std::pair<double, double>> d_ignored_hz;
    frame_view d_view; //!< Of the last frame that was observed
    flash_finder d_flash_finder;
    confirmation d_confirmation;
    announcer d_announcer;
    tracks d_tracks, d_lately_ended;
    bool d_is_tuned = false;
    instant d_watched_since;
    double d_followed_s = 0; //!< The end of the last frame, observed or not
    bin_range d_watched;
    std::vector<bool> d_ignored;
};

} // namespace gr::specsense
