// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "frame_view.h"

namespace gr::specsense
{

//! Of all sidebands, those of broadcast FM lie furthest apart: 19 kHz, and one may be
//! missing.
constexpr double SIDEBAND_GAP_HZ = 40e3;

//! Lobes that have been joined. `facing` is the one next to those that it is compared
//! with, and `main` the one with the most power.
struct lobe_group {
    bin_range all, facing, main;
    bool is_known; //!< It is that of a signal which has been on for a while
};

//! Whether neighbouring lobes, with a gap between them, are one transmitter's.
bool are_kin(const frame_view& frame, const lobe_group& left, const lobe_group& right);

//! Whether two lobes are the sidebands of a plain carrier, such as its pilot tone.
bool are_sidebands(const frame_view& frame,
                   bin_range lower,
                   bin_range carrier,
                   bin_range upper);

//! Whether the spectrum in those bins is mirrored about that position.
bool has_twin(const frame_view& frame, bin_range bins, double center);

} // namespace gr::specsense
