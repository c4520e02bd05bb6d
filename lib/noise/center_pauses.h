// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "floor_tracker.h"

namespace gr::specsense
{

/*!
 * Tells packets on the tuned frequency from a hump of the receiver's flicker noise.
 *
 * If every frame holds some, the quiet spectrum has the same hump for both. But noise
 * does not pause, whereas between packets all of the hump falls to the floor at once.
 */
class center_pauses
{
public:
    //! Takes such packets out of the tracker's quiet spectrum. Call it after `update`.
    void read(const float* slices,
              const float* spectrum,
              const frame_header& header,
              floor_tracker& tracker);

private:
    int d_paused_frames = 0; //!< Lately, less those with no pause
};

} // namespace gr::specsense
