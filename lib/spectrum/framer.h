// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "stream/stream_clock.h"
#include <gnuradio/specsense/welch.h>

namespace gr::specsense
{

//! Cuts a stream into frames, so that none mixes two tunings or spans a gap.
class framer
{
public:
    framer(welch& estimator,
           double rate_hz,
           double center_hz,
           double integration_s,
           int fft_count);

    const frame_header& tuning() const { return d_tuning; }
    uint64_t position() const { return d_position; }
    uint64_t frame_samples() const { return d_welch.frame_samples(fft_count()); }
    stream_clock& clock() { return d_clock; }

    //! These three tell whether anything changed.
    bool set_center(double center_hz);
    bool set_rate(double rate_hz);
    bool set_gain(double gain_db);
    void set_hop(int hop, uint32_t sweep, double width_hz);
    void mark_gap();
    //! Samples before that one are not trusted.
    void settle_until(uint64_t sample);
    uint64_t settled_at() const { return d_settled_at; }

    //! Takes samples up to the end of the frame, and returns how many it took.
    size_t feed(const void* samples, size_t count);
    bool frame_ready() const { return d_ready; }
    void emit(float* density, float* slices, frame_header& header);

private:
    int fft_count() const;
    void cut();

    welch& d_welch;
    const double d_integration_s;
    const int d_fixed_fft_count;
    stream_clock d_clock;
    frame_header d_tuning;
    frame_header d_frame;
    uint64_t d_position = 0;
    uint64_t d_settled_at = 0;
    bool d_ready = false;
    bool d_unbroken = false; //!< The next sample follows on from a whole frame
};

} // namespace gr::specsense
