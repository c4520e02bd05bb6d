// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/logger.h>
#include <gnuradio/specsense/stream_clock.h>
#include <gnuradio/tags.h>

#include <atomic>
#include <mutex>
#include <vector>

namespace gr::specsense
{

struct tuning_change {
    std::optional<double> center_hz, rate_hz, gain_db;
};

struct stream_settings {
    double rate_hz;
    double center_hz;
    int resolution_samples; //!< The rate over this is the finest step that the block sees
    double settling_s;      //!< Not trusted after a retune
    bool follow_center;     //!< Take rx_freq tags
    bool follow_rate;       //!< Take rx_rate tags
};

/*!
 * \brief Follows a stream's tuning, time and gaps, for any block that cuts it into
 * frames.
 *
 * In each call the block tells it what has arrived. It then advances through the samples,
 * and has each frame's header filled in. `arrive` and `advance` return true at a break: a
 * retune, a gap, a new hop, or a start or an end of settling. No frame may span one.
 * psd.h lists the tags.
 */
class SPECSENSE_API stream_follower
{
public:
    explicit stream_follower(const stream_settings& settings);

    //! For setters and commands, from any thread. It takes effect at the next arrival.
    void request(const tuning_change& change);
    //! From any thread too.
    void set_usable_share(float usable_share) { d_usable_share = usable_share; }

    /*!
     * \param position the first sample that the block has not consumed
     * \param newest the sample after the last that it can read
     * \param tags those on the samples between
     * \param now the host's time if the stream is live
     */
    bool arrive(uint64_t position,
                uint64_t newest,
                std::vector<tag_t> tags,
                const std::optional<host_time>& now);
    //! For a block's `start`. A restart or an unlock empties GNU Radio's buffers: a gap.
    void start();
    //! Takes the tags up to and including that sample.
    bool advance(uint64_t sample);
    //! The next sample that has a tag, or else the newest.
    uint64_t next_tag() const;

    //! The header of a frame that starts there, with the SETTLING flag if that applies.
    frame_header start_frame(uint64_t sample);
    //! For frames of a fixed length: the time of its start, and the tuning at its end.
    frame_header take_frame(uint64_t start, uint64_t count);
    const frame_header& tuning() const { return d_tuning; }
    //! Samples before this one are not trusted.
    uint64_t settled_at() const { return d_settled_at; }

private:
    void apply_request();
    void apply_tags();
    bool retune(const tuning_change& change);
    void settle_from(uint64_t sample);
    void settle_until(uint64_t sample);
    void mark_gap();
    void warn_if_resampled(std::optional<double> tagged_hz);

    const stream_settings d_settings;
    gr::logger d_logger{"specsense"};
    stream_clock d_clock;
    frame_header d_tuning;
    std::atomic<float> d_usable_share{1};
    double d_usable_hz = INFINITY; //!< As the radio has tagged it
    std::mutex d_request_mutex;
    tuning_change d_requested;
    std::vector<tag_t> d_tags;
    size_t d_tags_taken = 0;
    uint64_t d_position = 0, d_newest = 0, d_settled_at = 0;
    uint64_t d_tags_taken_until = 0;
    uint64_t d_stale_until = 0; //!< Tuning tags before this date from before a request
    bool d_announced = false;   //!< The source has tagged its tuning before
    bool d_broken = false;
};

} // namespace gr::specsense
