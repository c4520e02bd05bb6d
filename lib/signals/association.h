// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "matching.h"

namespace gr::specsense
{

/*!
 * Tells each track what it has of this frame's segments, and adds a track for each
 * segment that is new. A track that another absorbs is left dead, with its burst open.
 */
void associate(frame_view& frame,
               const std::vector<segment>& segments,
               instant watched_since,
               tracks& all);

} // namespace gr::specsense
