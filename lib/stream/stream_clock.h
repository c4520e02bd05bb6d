// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/specsense/frame_header.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

namespace gr::specsense
{

//! Dates samples by counting them, corrected by the radio's time or the host's.
class stream_clock
{
public:
    using seconds = long double; // A double holds UTC to a quarter of a microsecond only.

    explicit stream_clock(double rate_hz) : d_rate_hz(rate_hz) {}

    void set_rate(uint64_t sample, double rate_hz)
    {
        d_anchor_s = elapsed(sample);
        d_anchor_sample = sample;
        d_rate_hz = rate_hz;
    }

    //! Takes the stream's own time of a sample, and tells whether it reveals a gap.
    bool stamp(uint64_t sample, seconds time)
    {
        const seconds origin = time - elapsed(sample);
        const seconds jump = origin - d_stream_origin.value_or(origin);
        const bool gap = std::abs(jump) > std::max(1.5 / d_rate_hz, 1.5e-6);
        // A clock that is set to UTC after counting from zero has lost no time.
        const bool was_set = d_stream_origin && is_utc(time) != stream_is_utc();
        if (gap && jump > 0 && !was_set)
            d_anchor_s += jump;
        d_stream_origin = time - elapsed(sample);
        return gap;
    }

    /*!
     * Takes the host's time at which a sample was the newest. Tells whether the count has
     * stayed so far behind the host that samples must have been lost unannounced.
     */
    bool observe_host(uint64_t sample, seconds now, bool loss_announced)
    {
        if (!d_host_origin)
            d_host_origin = now - elapsed(sample);
        if (d_stream_origin)
            return false;
        const seconds lag = now - *d_host_origin - elapsed(sample);
        d_least_lag = std::min(d_least_lag, lag);
        if (!loss_announced && now - d_lag_since < LAG_WINDOW_S)
            return false;
        const seconds lost = loss_announced ? lag : d_least_lag;
        const bool gap = lost > (loss_announced ? 0 : MAX_LAG_S);
        if (gap)
            d_anchor_s += lost;
        d_lag_since = now;
        d_least_lag = std::numeric_limits<seconds>::infinity();
        return gap;
    }

    //! How much may wait in the driver behind the newest sample; 0 unless live.
    double backlog_s(uint64_t sample, seconds now) const
    {
        const double lag_s = d_host_origin ? now - *d_host_origin - elapsed(sample) : 0;
        return std::clamp(lag_s, 0.0, MAX_BACKLOG_S);
    }

    void date(frame_header& header) const
    {
        const seconds since_start = elapsed(header.sample_start);
        header.elapsed_s = since_start;
        const auto origin = stream_is_utc() ? d_stream_origin : d_host_origin;
        if (!origin)
            return;
        header.clock = stream_is_utc() ? time_source::stream : time_source::host;
        header.utc_seconds = *origin + since_start;
        header.utc_fraction_s = *origin - header.utc_seconds + since_start;
    }

private:
    static constexpr double LAG_WINDOW_S = 2;
    static constexpr double MAX_LAG_S = 0.25;
    static constexpr double MAX_BACKLOG_S = 1;

    //! No radio has been counting for ten years, and no recording is from the 1970s.
    static bool is_utc(seconds time) { return time > 3.15e8; }
    bool stream_is_utc() const { return d_stream_origin && is_utc(*d_stream_origin); }
    seconds elapsed(uint64_t sample) const
    {
        return d_anchor_s + (seconds(sample) - d_anchor_sample) / d_rate_hz;
    }

    double d_rate_hz;
    uint64_t d_anchor_sample = 0;
    seconds d_anchor_s = 0;
    std::optional<seconds> d_stream_origin;
    std::optional<seconds> d_host_origin;
    seconds d_lag_since = 0;
    seconds d_least_lag = std::numeric_limits<seconds>::infinity();
};

} // namespace gr::specsense
