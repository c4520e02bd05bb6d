// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "quiet_memory.h"

namespace gr::specsense
{

//! Writes one of the planes in plane_names(), by its index there.
void write_plane(int plane, quiet_memory& memory, float averages, float* out);

} // namespace gr::specsense
