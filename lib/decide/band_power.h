// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

namespace gr::specsense
{

double sum_of(const float* bins, int count);

//! Sum from one fractional bin position to another. The span wraps round at its top.
double sum_between(const float* bins, int size, double low, double high);

} // namespace gr::specsense
