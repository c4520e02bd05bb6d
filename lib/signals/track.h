// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "burst.h"
#include "key_timer.h"
#include "segmenter.h"

#include <memory>
#include <optional>

namespace gr::specsense
{

class track;

//! What one frame shows of a track.
struct sighting {
    std::optional<segment> part;
    std::vector<bin_range> holes; //!< Bins of other signals, which lie within this one
    bool is_covered = false;      //!< A wider signal lies over it
};

//! How often a track has looked like a stronger signal's product.
struct product_record {
    int frames = 0, by_shape = 0, by_timing = 0;
    double echo_s = 0; //!< For which it may outlast that signal
    std::weak_ptr<track> source;
    instant source_end, source_fall; //!< How long that has been on, and its last pause
};

//! One transmitter, followed from frame to frame. It may send several bursts in a frame.
class track
{
public:
    explicit track(instant watched_since) : d_watched_since(watched_since) {}

    void advance(frame_view& frame);
    //! For a frame that ends at that moment, and in which it could not be seen.
    void pass(instant now, double length_s);
    //! Ends its burst, since nothing after `now` will be seen.
    void finish(instant now);
    //! For what has proved to be no signal of its own.
    void discard();
    //! Takes over a track that has proved to be part of the same transmitter.
    void absorb(track& other);
    void adopt_evidence(const track& other);
    //! Gives up the bins from that one on, which have proved to be another transmitter.
    track split(int bin);

    bool is_dead() const { return d_dead; }
    bool is_on() const { return d_timer.is_on(); }
    bool is_going_off() const { return !is_on() || d_timer.is_turning(); }
    bool is_real() const { return open && open->is_real; }
    //! It has been measured for long enough that a change of its shape is another signal.
    bool is_settled() const;
    //! One frame is not enough to tell whether it is on.
    bool is_faint() const { return d_frames && response_s() > d_frame_s; }
    bool has_moved() const { return d_has_moved; }
    int frames() const { return d_frames; }
    bin_range band() const { return d_band; }
    //! Where nine tenths of its power lie, with where it has gone if it moves.
    bin_range main_lobe() const { return d_main_lobe.joined(d_moved_to); }
    double center() const { return d_center; }
    //! Its band, with where it has gone if it moves.
    bin_range extent() const { return d_band.joined(d_moved_to); }
    double level() const { return d_timer.level(); }
    double usual_power() const
    {
        return open ? std::max(level(), open->power()) : level();
    }
    double response_s() const { return d_timer.response_s(); }
    instant first_rise() const { return d_has_risen ? d_first_rise : d_timer.rise(); }
    instant last_rise() const { return d_has_risen ? d_pulse_start : d_timer.rise(); }
    instant last_fall() const { return d_timer.fall(); }
    //! Whether it came on while it was watched, rather than being there from the first.
    bool has_onset() const { return d_watched_since < first_rise(); }
    //! The model's evidence that it is a transmitter: in its best frame, and over all.
    float best_evidence() const { return d_best_evidence; }
    double evidence() const { return d_best_place_evidence + d_later_evidence; }

    sighting seen;             //!< Set for each frame, before `advance`
    std::optional<burst> open; //!< It goes on, or may after a pause
    std::vector<burst> ended;  //!< For the tracker to take

    int joined_frames = 0;    //!< Those shared with the next track, less the others
    double parted_energy = 0; //!< Of the frames in which it had two segments
    product_record suspicion;

private:
    //! The steps of a frame in which one burst was on.
    struct piece {
        int ended_index; //!< Or -1 for the open burst
        int first_step, end_step;
    };
    bool is_hidden(const frame_view& frame) const;
    void add_evidence(float evidence, float places);
    void take_sighting(frame_view& frame);
    void fill_holes(const frame_view& frame);
    void choose_steps(const frame_view& frame);
    void choose_level();
    void restart(double level);
    void time_steps(const frame_view& frame);
    void begin_pulse(double step_s);
    void count_pulse();
    bool is_click(const frame_view& frame, double pulse_s) const;
    void end_pulse(const frame_view& frame);
    double longest_pause_s() const;
    void end_burst();
    burst& burst_of(const piece& part);
    void measure(const frame_view& frame);
    void measure_piece(const frame_view& frame, const piece& part);
    void place(const burst_spectrum& spectrum);
    void age(instant now);

    instant d_watched_since;
    key_timer d_timer;
    burst_spectrum d_rising; //!< What has been measured while the timer is still deciding
    instant d_first_rise, d_pulse_start, d_counted_to, d_last_seen;
    bin_range d_band, d_main_lobe, d_moved_to, d_reach;
    double d_center = 0, d_bin_hz = 0, d_hidden_s = 0, d_frame_s = 0;
    double d_later_evidence = 0;
    double d_lead_s = 0; //!< For which it was on in the frame before a restart
    float d_best_evidence = 0, d_best_place_evidence = 0;
    int d_frames = 0;
    bool d_has_risen = false, d_has_moved = false, d_dead = false;
    std::vector<power_step> d_steps;
    std::vector<piece> d_pieces;
    std::vector<float> d_excess; //!< Of this frame, over its reach
    double d_foreign = 0;        //!< The power of other signals in its holes
};

} // namespace gr::specsense
