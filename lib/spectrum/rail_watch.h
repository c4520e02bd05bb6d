// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/specsense/frame_header.h>

namespace gr::specsense
{

//! Finds clipping in one frame, from the values that pile up on its extremes.
class rail_watch
{
public:
    //! `low` and `high` are the extremes of those values, or of a stretch around them.
    void add(const float* values, int count, float low, float high);
    //! Sets the clipped fraction and the distortion, for a frame of that many values.
    void report(double values, frame_header& header) const;

private:
    float d_low = 0;
    float d_high = 0;
    uint64_t d_at_low = 0;
    uint64_t d_at_high = 0;
    bool d_finely_quantised = false;
};

} // namespace gr::specsense
