// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "frame_view.h"

namespace gr::specsense
{

//! Lobes that have been joined. `facing` is the one next to those that it is compared
//! with.
struct lobe_group {
    bin_range all, facing;
    bool is_known; //!< It is that of a signal which has been on for a while
};

//! Whether neighbouring lobes, with a gap between them, are one transmitter's.
bool are_kin(const frame_view& frame, const lobe_group& left, const lobe_group& right);

//! `maybe` is for those whose valley would lie under the noise.
enum class tone_pair { no, maybe, yes };

//! Whether two lobes are the outer tones of frequency-shift keying.
tone_pair
as_tones(const frame_view& frame, bin_range left, bin_range right, bool are_next);

//! Whether the spectrum in those bins is mirrored about that position.
bool has_twin(const frame_view& frame, bin_range bins, double center);

} // namespace gr::specsense
