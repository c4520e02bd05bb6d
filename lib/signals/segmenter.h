// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "lobes.h"

namespace gr::specsense
{

//! What looks like one transmitter in one frame.
struct segment {
    bin_range core;  //!< The bins that the model calls busy
    bin_range reach; //!< With its skirts, as far as the floor or the next valley
    bin_range band;  //!< Those of 99% of its power
    double power;    //!< Over the floor, summed over its reach
    float evidence;  //!< The model's
};

//! The segments that reach into those bins, as indices.
bin_range segments_in(const std::vector<segment>& segments, bin_range bins);

//! Fills in a segment's band, power and evidence.
segment measured(frame_view& frame, bin_range core, bin_range reach);

//! A frame's segments, which ascend and do not overlap. `ignored` marks bins, or is
//! empty.
std::vector<segment>
segments_of(frame_view& frame, const known_bins& known, const std::vector<bool>& ignored);

} // namespace gr::specsense
