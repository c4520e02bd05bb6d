// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "track.h"

namespace gr::specsense
{

using tracks = std::vector<std::shared_ptr<track>>;

/*!
 * For each segment, the tracks that it may continue. A track that has proved to be two
 * signals is split first, and the new one is added.
 */
std::vector<std::vector<track*>>
match(const frame_view& frame, const std::vector<segment>& segments, tracks& all);

} // namespace gr::specsense
