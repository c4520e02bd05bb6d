// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "frame_view.h"

namespace gr::specsense
{

//! `maybe` is for those whose valley would lie under the noise.
enum class tone_pair { no, maybe, yes };

//! Whether two lobes are the outer tones of frequency-shift keying.
tone_pair
as_tones(const frame_view& frame, bin_range left, bin_range right, bool are_next);

//! Whether one signal comes on at that level, just as another first goes off.
bool takes_over(const std::vector<power_step>& before,
                const std::vector<power_step>& after,
                double level,
                int shared_steps = 1);

} // namespace gr::specsense
