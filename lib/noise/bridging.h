// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <vector>

namespace gr::specsense
{

/*!
 * Lowers a floor wherever it has a shape that no receiver's has, and so holds a signal.
 *
 * A receiver's noise is nearly level over the middle half of the span, and does not climb
 * steeply on the way out from there. A plateau with steep sides and level ground beside
 * it may be a filter or a multiplex: it is bridged too, and the result is then true.
 *
 * \param log_floor ln of the floor, in equal groups of bins across the span
 * \param deviation that of those values, on noise
 */
bool bridge_wide_signals(std::vector<float>& log_floor, float deviation);

} // namespace gr::specsense
