// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "frame_view.h"

namespace gr::specsense
{

//! What looks like one transmitter in one frame.
struct segment {
    bin_range core;  //!< The bins that the model calls busy
    bin_range reach; //!< With its skirts, as far as the floor or the next valley
    bin_range band;  //!< Those of 99% of its power
    double power;    //!< Over the floor, summed over its reach
    float evidence;  //!< The model's, less what the search for its place accounts for
};

//! Fills in a segment's band, power and evidence.
segment measured(frame_view& frame, bin_range core, bin_range reach);

//! The bin in that range at which the power over the floor is least.
int valley_in(const frame_view& frame, bin_range gap);

//! Cuts a frame into segments, which ascend and do not overlap.
class segmenter
{
public:
    //! `ignored` marks bins, or is empty.
    const std::vector<segment>& cut(frame_view& frame, const std::vector<bool>& ignored);

private:
    //! A run of busy bins. `top` is the run that is its own end, once others have joined.
    struct lobe {
        bin_range core, top;
    };
    void find_lobes(frame_view& frame, const std::vector<bool>& ignored);
    void add_run(const frame_view& frame, bin_range run);
    bool belong_together(const frame_view& frame, const lobe& left, const lobe& right);
    bool
    are_tones(const frame_view& frame, bin_range left, bin_range right, double valley);

    std::vector<lobe> d_lobes;
    std::vector<segment> d_segments;
    std::vector<power_step> d_left_steps, d_right_steps;
};

} // namespace gr::specsense
