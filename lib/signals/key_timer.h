// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "frame_view.h"

#include <utility>

namespace gr::specsense
{

//! The power of a signal while it is on, from steps in which it may be off.
double on_level(const std::vector<power_step>& steps);

/*!
 * Finds where a signal comes on and goes off, by Page's cumulative sum test.
 *
 * A step's power is Gamma distributed, about noise + level if the signal is on. The
 * evidence against the present state is summed, and kept from falling under zero. When
 * it passes a limit the state changes, at the step where the sum last left zero. So a
 * strong signal's edge is found in one step, and a faint one takes as long as it needs.
 */
class key_timer
{
public:
    //! `leak_share` of the level may be there while it is off. Tells if the state
    //! changed.
    bool advance(const power_step& step, double leak_share, double memory_s);
    void set_level(double level);
    //! Drops the evidence for a change of state.
    void settle() { d_doubt = d_pending_sum = d_pending_s = 0; }

    bool is_on() const { return d_on; }
    //! Whether the last steps favour the other state, though not yet by enough.
    bool is_turning() const { return d_doubt > 0; }
    bool is_half_turned() const;
    double level() const { return d_level; }
    //! Where it last came on, or is now coming on.
    instant rise() const { return d_rise; }
    //! Where it was last known to be on.
    instant fall() const { return d_fall; }
    //! The time in which its level can be told from noise, and at least two steps.
    double response_s() const { return d_response_s; }
    //! ln of the likelihood ratio of signal to noise, for its steps since the last call.
    double take_evidence() { return std::exchange(d_evidence, 0); }

private:
    void follow_level(double memory_s);
    void move_rise(const power_step& step, double share, bool starts);
    void move_fall(const power_step& step, double share, bool follows_on);

    bool d_on = false;
    double d_level = 0, d_doubt = 0, d_evidence = 0, d_response_s = 0;
    double d_pending_sum = 0, d_pending_s = 0, d_followed_s = 0;
    instant d_rise, d_fall;
    int d_ramp_steps = 0;    //!< Since the rise or the last full step
    double d_last_share = 1; //!< The last step's power, over the level
};

} // namespace gr::specsense
