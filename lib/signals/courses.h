// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "frame_view.h"

namespace gr::specsense
{

//! The power of two lobes in each slice. Both are empty if the slices cannot part them.
struct courses {
    courses(const frame_view& frame, bin_range left_bins, bin_range right_bins);

    //! `least` is the correlation that it takes.
    bool rise_and_fall_together(double least) const;
    //! Leaves out the slices before and after their packet, and those at its edges.
    void trim();
    //! As the tones of symbols do that are about as long as a slice.
    bool take_turns() const;
    //! As those of longer symbols do: one or the other has the whole power in most
    //! slices.
    bool share_one_carrier() const;
    double correlation() const;

    std::vector<double> left, right;
    double left_level, right_level;
};

} // namespace gr::specsense
