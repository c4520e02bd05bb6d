// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/specsense/api.h>

#include <complex>

namespace gr::specsense
{

//! The share of one frame's I and Q values that clipped, by the rules that psd uses.
SPECSENSE_API float clipped_fraction(const std::complex<float>* samples, int count);

} // namespace gr::specsense
