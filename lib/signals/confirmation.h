// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "track.h"

namespace gr::specsense
{

//! Tells the bursts of transmitters from those of noise and of the receiver's own faults.
class confirmation
{
public:
    //! Noise is to pass at most once in that time.
    explicit confirmation(double false_signal_s) : d_false_signal_s(false_signal_s) {}

    //! Call it with each frame, before the bursts in it.
    void read(const frame_view& frame);
    bool is_real(const frame_view& frame, const track& owner, const burst& each) const;

private:
    const double d_false_signal_s;
    double d_frames = 1; //!< In that time
    double d_level_changed_s = -INFINITY, d_clicked_s = -INFINITY;
    bool d_has_plateau = false;
};

//! Whether the whole span has risen or fallen, and that is not yet explained.
bool changes_level(const frame_header& header);

} // namespace gr::specsense
