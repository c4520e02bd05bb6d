// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/basic_block.h>
#include <gnuradio/gr_complex.h>
#include <gnuradio/specsense/api.h>
#include <gnuradio/specsense/stream_follower.h>

#include <atomic>
#include <memory>
#include <vector>

namespace gr::specsense
{

class steady_entries;
struct verdicts;

//! window[i] is the sum of taps[t] frame[i + t], for each of `window_samples`.
SPECSENSE_API void filter_frame(const gr_complex* frame,
                                const std::vector<float>& taps,
                                gr_complex* window,
                                int window_samples);

//! What a detector has found in one frame of its one band. NaN where it is not known.
struct channel_verdict {
    uint8_t state;
    float probability, power_db, snr_db;
};

/*!
 * The narrowband detector's frames, a batch at a time: their headers before it judges
 * them, and their occupancy messages after. It has thousands of frames a second.
 */
class SPECSENSE_API channel_frames
{
public:
    channel_frames(double bandwidth_hz, int frame_samples, bool live);
    ~channel_frames();

    //! Begins a batch. A frame whose header has flags cannot be judged.
    const std::vector<frame_header>&
    take(stream_follower& stream, uint64_t start, const gr_complex* samples, int frames);
    //! One verdict for each frame of the batch. One that is unknown although its header
    //! has no flags went into learning the noise level.
    void publish(basic_block& sender,
                 const pmt::pmt_t& port,
                 const std::vector<channel_verdict>& verdicts);

    int frame_samples() const { return d_frame_samples; }
    //! Messages carry it until one has reached every subscriber.
    void set_run(const pmt::pmt_t& run) { d_unsent_run = run; }
    uint64_t dropped_frames() const { return d_dropped; }

private:
    pmt::pmt_t message_for(const frame_header& header, const verdicts& band);

    const double d_bandwidth_hz;
    const int d_frame_samples;
    const bool d_live;
    std::vector<frame_header> d_headers;
    std::unique_ptr<steady_entries> d_entries;
    pmt::pmt_t d_unsent_run;
    double d_center_hz = NAN; //!< That `d_entries` states
    std::atomic<uint64_t> d_dropped{0};
};

} // namespace gr::specsense
