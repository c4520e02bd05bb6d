// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <vector>

namespace gr::specsense
{

double sum_of(const float* bins, int count);

//! Sum from one fractional bin position to another. The span wraps round at its top.
double sum_between(const float* bins, int size, double low, double high);

/*!
 * Lowers the floor under each wide run of busy bins to a line between its two sides.
 * A signal that is wide and was always on is part of the floor that memory gives.
 */
void bridge_floor(const float* logits, const float* spectrum, std::vector<float>& floor);

//! Takes the DC spike out of a spectrum, if it is that far above the bins beside it.
void remove_dc(std::vector<float>& spectrum, float least_ratio = 2);

} // namespace gr::specsense
