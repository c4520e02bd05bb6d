// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/specsense/frame_header.h>
#include <gnuradio/specsense/lag_meter.h>

#include <optional>

namespace gr::specsense
{

//! A double holds UTC to a quarter of a microsecond only.
using precise_seconds = long double;

//! The host's two clocks at one moment. Only the first may be set or stepped.
struct SPECSENSE_API host_time {
    precise_seconds utc_s;
    double steady_s;

    static host_time now();
};

/*!
 * \brief Dates samples by counting them, corrected by the radio's time or the host's.
 *
 * Lag is measured against the host's steady clock, so that setting its UTC is no gap.
 * docs/time.md describes the rules.
 */
class SPECSENSE_API stream_clock
{
public:
    explicit stream_clock(double rate_hz) : d_rate_hz(rate_hz) {}

    void set_rate(uint64_t sample, double rate_hz);
    //! Takes the stream's own time of a sample, and tells whether it reveals a gap.
    bool stamp(uint64_t sample, precise_seconds time_s);
    //! Takes the time at which a sample was the newest, and tells the same.
    bool observe_host(uint64_t sample, const host_time& now);
    //! The radio has reported a loss, but not its length. The host's clock gives that.
    void take_reported_loss();
    //! How much may wait in the driver behind the newest sample; 0 without a host's time.
    double backlog_s() const { return d_lag.backlog_s(); }

    //! Sets the times of the header's first sample. Call it in the order of the samples.
    void date(frame_header& header);

private:
    struct observation {
        uint64_t sample;
        host_time time;
    };

    precise_seconds stream_s(uint64_t sample) const;
    bool stream_is_utc() const;
    void start_host_dating();
    void count_loss();

    double d_rate_hz;
    uint64_t d_anchor_sample = 0;
    precise_seconds d_anchor_s = 0;
    std::optional<precise_seconds> d_stream_origin_s; //!< Its own time, less stream_s

    std::optional<observation> d_newest;
    lag_meter d_lag;
    double d_lost_s = 0; //!< In gaps whose length only the host's clock gave
    // The host's UTC of a sample is its stream_s plus these two. They follow the least
    // delay, and the host's UTC less its steady time.
    precise_seconds d_delay_s = 0, d_steady_to_utc_s = 0;
    precise_seconds d_dated_s = 0; //!< The stream_s of the last sample that was dated
};

} // namespace gr::specsense
