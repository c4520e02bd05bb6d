// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "matching.h"

namespace gr::specsense
{

/*!
 * Joins neighbouring bursts that came on together and have gone off together. In a short
 * or a faint packet, only that shows the tones of FSK, or the two sides of a notch, to be
 * one transmitter's.
 */
void join_siblings(const frame_view& frame, const tracks& all);

} // namespace gr::specsense
