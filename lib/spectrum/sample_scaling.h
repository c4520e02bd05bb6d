// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/specsense/welch.h>

namespace gr::specsense
{

//! Makes floats of `count` I and Q values, with full scale at 1.
void scale_values(sample_format format, const char* raw, float* out, int count);

} // namespace gr::specsense
