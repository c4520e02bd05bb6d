// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "track.h"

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

//! Numbers the bursts, and says when there is news of one.
class announcer
{
public:
    //! For a burst that has ended, and the track's open one.
    std::optional<signal_news>
    on_ended(const frame_view& frame, const track& owner, burst& each);
    std::optional<signal_news>
    on_open(const frame_view& frame, const track& owner, burst& each);
    signal_news news_of(const frame_view& frame,
                        burst& each,
                        signal_phase phase,
                        bool is_routine = false);

private:
    int64_t d_next_id = 0;
};

} // namespace gr::specsense
