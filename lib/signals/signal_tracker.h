// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "association.h"
#include "flashes.h"
#include <gnuradio/specsense/band_plan.h>

namespace gr::specsense
{

enum class signal_phase { begin, update, end, merged };

//! One transmission, as far as it has been measured.
struct signal_news {
    int64_t id;
    signal_phase phase;
    bool is_first;   //!< Nothing has been said of it before
    bool is_routine; //!< An update that tells of no change
    instant start, end;
    double step_s, low_hz, high_hz;
    double power, snr, peak_snr; //!< Linear, with full scale at 1
    frame_header frame;          //!< The last one, for the tuning and the clock
};

//! Finds transmissions in frames, on no grid. docs/signals.md explains how.
class signal_tracker
{
public:
    signal_tracker(const calibration& table,
                   const band_plan& plan,
                   double false_signal_s);

    //! A frame without scores was not observed. Adds to the news.
    void process(const frame_inputs& frame, std::vector<signal_news>& news);
    //! Ends every signal, at the end of the last frame.
    void finish(std::vector<signal_news>& news);

private:
    void tune(const frame_header& header, int size);
    void confirm(const track& owner, burst& each) const;
    void report_open(const track& owner, burst& each, std::vector<signal_news>& news);
    void report(std::vector<signal_news>& news);
    signal_news news_of(burst& each, signal_phase phase);

    const std::vector<std::pair<double, double>> d_ignored_hz;
    const double d_false_signal_s;
    frame_view d_view;
    flash_finder d_flash_finder;
    tracks d_tracks, d_lately_ended;
    std::optional<frame_header> d_last; //!< The last frame that was observed
    instant d_watched_since, d_watched_until;
    double d_followed_s = 0; //!< The end of the last frame, observed or not
    double d_level_changed_s = -INFINITY;
    int d_size = 0;
    bin_range d_watched;
    std::vector<bool> d_ignored;
    int64_t d_next_id = 0;
};

} // namespace gr::specsense
