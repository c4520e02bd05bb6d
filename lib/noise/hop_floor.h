// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "shaped_floor.h"

#include <array>
#include <deque>

namespace gr::specsense
{

constexpr int FLOOR_GROUPS = 64;
//! ln of a power per Hz, in equal groups across the span.
using log_floor = std::array<float, FLOOR_GROUPS>;

//! The group in which a bin, or a finer group, lies.
inline int floor_group(int index, int count)
{
    return (2LL * index + 1) * FLOOR_GROUPS / (2 * count);
}

//! What the latest visits to one tuning have shown of the floor there.
class hop_floor
{
public:
    //! Takes a frame's own floor, in any number of equal groups.
    void add(const shaped_floor& frame, bool starts_visit);

    int visits() const { return d_visits.size(); }
    //! The least rise over the quietest floor that neither ripple nor noise explains.
    float least_rise() const;
    //! The quietest that each group has been, leaving out a single dip of the gain.
    log_floor quietest() const;
    //! The most by which a visit has lain above that, over all of these groups.
    float highest_rise(const log_floor& quiet, int first, int end) const;

private:
    std::deque<log_floor> d_visits;
    float d_deviation = 0;
};

} // namespace gr::specsense
