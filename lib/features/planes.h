// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "noise/quiet_spectrum.h"
#include "noise/slice_reader.h"

namespace gr::specsense
{

struct plane_sources {
    quiet_spectrum& reference;
    const slice_reader& slices;
    float averages;
    float peak_offset;
};

//! `plane` is an index into plane_names().
void write_plane(int plane, const plane_sources& sources, float* out);

} // namespace gr::specsense
