// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "hop_floor.h"

#include <vector>

namespace gr::specsense
{

//! One tuning of a chain. All have the same rate and gain.
struct chained_hop {
    double center_hz;
    double width_hz; //!< The part of its span that lies inside the filter
    const hop_floor* seen;
    bool is_young; //!< A packet signal may yet have been on in each of its visits
};

//! How high a tuning's floor can be, to judge by the others.
struct floor_verdict {
    log_floor ceiling;
    float slack;      //!< ln of how far under the ceiling the floor most likely lies
    float least_rise; //!< What stands so far above the ceiling is a signal
    //! ln of how much lower still the floor may be, if that matters. Otherwise 0.
    float doubt = 0;
};

/*!
 * Carries the floor from empty spectrum to the tunings that a wide signal fills.
 *
 * A signal has a steep edge at a frequency on the air, which one of the tunings sees. A
 * step in the receiver's floor lies between two tunings, and neither sees an edge. A
 * gentle hump may be either, as behind a preselector. The hops must ascend.
 */
std::vector<floor_verdict> chain_floors(const std::vector<chained_hop>& hops,
                                        double rate_hz);

} // namespace gr::specsense
