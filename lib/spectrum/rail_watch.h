// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/specsense/frame_header.h>

namespace gr::specsense
{

/*!
 * Finds clipping in one frame, from the values that pile up on its extremes.
 *
 * A sinusoid lingers at its peaks, and a quantiser gives many values the same code, so a
 * pile alone proves nothing. It must be more than the code next to it explains.
 */
class rail_watch
{
public:
    //! `low` and `high` are the extremes of those values, or of a stretch around them.
    void add(const float* values, int count, float low, float high);
    //! Sets the clipped fraction and the distortion, for a frame of that many values.
    void report(double values, frame_header& header) const;

private:
    //! One extreme, with its sign taken off, and what lies just inside it.
    struct rail {
        float level = 0;
        uint64_t pile = 0;
        // These count only the stretches since the pile's second value.
        uint64_t examined = 0, examined_pile = 0;
        uint64_t near = 0; //!< Values just inside the level
        float next_level = -INFINITY;
        uint64_t next_pile = 0;
        float peak_power = 0; //!< Of a sample, I and Q together
        double i_energy = 0, q_energy = 0;

        void add(const float* values, int count, float sign, float extreme);
        //! Whether more values need only be counted.
        bool plainly_clips() const;
    };

    bool is_clipping(double values) const;

    rail d_low, d_high;
};

} // namespace gr::specsense
