// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "burst.h"
#include "key_timer.h"
#include "segmenter.h"

#include <memory>
#include <optional>

namespace gr::specsense
{

//! What one frame shows of a track.
struct sighting {
    std::optional<segment> part;
    std::vector<bin_range> holes; //!< Bins of other signals, which lie within this one
    bool is_covered = false;      //!< A wider signal lies over it
};

//! One transmitter, followed from frame to frame. It may send several bursts in a frame.
class track
{
public:
    explicit track(instant watched_since) : d_watched_since(watched_since) {}

    void advance(frame_view& frame);
    //! For a frame that ends at that moment, and was not observed.
    void pass(instant now);
    //! Ends its burst, since nothing after `now` will be seen.
    void finish(instant now);
    //! Takes over a track that has proved to be part of the same transmitter.
    void absorb(track& other);

    bool is_dead() const { return d_dead; }
    bool is_on() const { return d_timer.is_on(); }
    //! It has been measured for long enough that a change of its shape is another signal.
    bool is_settled() const;
    int frames() const { return d_frames; }
    bin_range band() const { return d_band; }
    //! Its band, with where it last was, if it moves.
    bin_range extent() const { return d_band.joined(d_last_band); }
    double level() const { return d_timer.level(); }
    double response_s() const { return d_timer.response_s(); }
    instant first_rise() const { return d_first_rise; }
    instant last_rise() const { return d_timer.rise(); }
    instant last_fall() const { return d_timer.fall(); }
    //! Whether it came on while it was watched, rather than being there from the first.
    bool has_onset() const { return d_watched_since < d_first_rise; }
    //! The model's evidence that it is a transmitter, over all of its frames.
    double evidence() const { return d_evidence; }
    float best_evidence() const { return d_best_evidence; }
    //! The open burst's time on the air so far.
    double on_s() const;

    sighting seen;             //!< Set for each frame, before `advance`
    std::optional<burst> open; //!< It goes on, or may after a pause
    std::vector<burst> ended;  //!< For the tracker to take

    int joined_frames = 0;       //!< In which it shared a segment with the next track
    std::weak_ptr<track> source; //!< The signal of which it seems to be a product
    double excused_until_s = -INFINITY;
    double own_sum = 0, twin_sum = 0; //!< Its SNR, and that across the strongest signal

private:
    //! The steps of a frame in which one burst was on.
    struct piece {
        int ended_index; //!< Or -1 for the open burst
        int first_step, end_step;
    };
    void fill_holes(const frame_view& frame);
    bool is_hidden(const frame_view& frame) const;
    void choose_steps(const frame_view& frame);
    void time_steps(const frame_view& frame);
    void begin_pulse(double step_s);
    void end_pulse(double bin_hz);
    void end_burst();
    void measure(const frame_view& frame);
    void measure_piece(const frame_view& frame, const piece& part, burst& into);
    void age(instant now, double frame_s);

    const instant d_watched_since;
    key_timer d_timer;
    burst d_rising; //!< What has been measured while the timer is still deciding
    instant d_first_rise, d_pulse_start, d_last_seen;
    bin_range d_band, d_last_band, d_reach;
    double d_longest_pause_s = 0, d_evidence = 0, d_hidden_s = 0, d_frame_s = 0;
    float d_best_evidence = -INFINITY;
    int d_frames = 0;
    bool d_has_risen = false, d_dead = false;
    std::vector<power_step> d_steps;
    std::vector<piece> d_pieces;
    std::vector<float> d_excess; //!< Of this frame, over its reach
    double d_foreign = 0;        //!< The power of other signals in its holes
};

} // namespace gr::specsense
