// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "association.h"

namespace gr::specsense
{

/*!
 * Marks the tracks that seem to be a stronger signal's products: its splatter, its spurs,
 * and what clipping makes of it. Such a track is excused for as long as its source is on.
 */
void excuse_products(const frame_view& frame, const tracks& all);

//! Whether a burst has not outlasted the signal that excuses its track.
bool is_excused(const track& owner, const burst& each);

} // namespace gr::specsense
