// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "association.h"

namespace gr::specsense
{

/*!
 * Notes for each track that has not been announced whether this frame shows it as a
 * stronger signal's product: its splatter, a spur, or what clipping makes of it.
 */
void suspect_products(const frame_view& frame, const tracks& all);

//! Whether most frames have shown it so, and the burst has not outlasted that signal.
bool is_product(const track& owner, const burst& each, bool has_ended);

} // namespace gr::specsense
