// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/specsense/stream_follower.h>
#include <gnuradio/specsense/welch.h>

namespace gr::specsense
{

//! Cuts a stream into frames, so that none mixes two tunings or spans a gap.
class framer
{
public:
    //! `fft_count`, if it is not 0, replaces the integration time.
    framer(welch& estimator,
           stream_follower& stream,
           double integration_s,
           int fft_count);

    uint64_t position() const { return d_position; }
    uint64_t frame_samples() const { return d_welch.frame_samples(fft_count()); }

    //! Ends the frame here, as a break in the stream calls for.
    void cut();
    //! Takes samples up to the end of the frame or the next tag.
    void feed(const void* samples, size_t count);
    bool frame_ready() const { return d_ready; }
    void emit(float* density, float* slices, frame_header& header);

private:
    int fft_count() const;
    void start_frame();

    welch& d_welch;
    stream_follower& d_stream;
    const double d_integration_s;
    const int d_fixed_fft_count;
    frame_header d_frame;
    uint64_t d_position = 0;
    bool d_ready = false;
    bool d_unbroken = false; //!< The next sample follows on from a whole frame
};

} // namespace gr::specsense
