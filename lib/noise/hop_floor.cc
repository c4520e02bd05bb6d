// SPDX-License-Identifier: GPL-3.0-or-later
#include "hop_floor.h"
#include "statistics.h"

#include <algorithm>
#include <cmath>

namespace gr::specsense
{
namespace
{

// A transmitter that is on for 60% of the time is off in two of so many visits, but for
// 3 times in 1,000. The floor still follows a lasting change.
constexpr size_t KEPT_VISITS = 16;
// With fewer, the second quietest visit is too often one with a signal in it.
constexpr size_t VISITS_TO_SKIP_A_DIP = 6;
// A receiver's own floor has ripple of nearly this much.
constexpr float RIPPLE = 2.5f * NEPERS_PER_DB;
// The lowest floor, of all groups and visits, lies up to so far under the true one.
constexpr float NOISE_SIGMAS = 6;

} // namespace

float hop_floor::least_rise() const
{
    return std::hypot(RIPPLE, NOISE_SIGMAS * d_deviation);
}

void hop_floor::add(const shaped_floor& frame, bool starts_visit)
{
    const auto& log_local = frame.log_local();
    d_deviation = frame.deviation();
    if (starts_visit || d_visits.empty())
        d_visits.emplace_back().fill(INFINITY);
    if (d_visits.size() > KEPT_VISITS)
        d_visits.pop_front();
    const int count = log_local.size();
    for (int g = 0; g < FLOOR_GROUPS; g++) {
        const float left = log_local[(4 * g + 1) * count / (4 * FLOOR_GROUPS)];
        const float right = log_local[(4 * g + 3) * count / (4 * FLOOR_GROUPS)];
        d_visits.back()[g] = std::min(d_visits.back()[g], (left + right) / 2);
    }
}

log_floor hop_floor::quietest() const
{
    log_floor lowest, second;
    lowest.fill(INFINITY);
    second.fill(INFINITY);
    for (const auto& visit : d_visits)
        for (int g = 0; g < FLOOR_GROUPS; g++) {
            second[g] = std::min(second[g], std::max(lowest[g], visit[g]));
            lowest[g] = std::min(lowest[g], visit[g]);
        }
    return d_visits.size() < VISITS_TO_SKIP_A_DIP ? lowest : second;
}

float hop_floor::highest_rise(const log_floor& quiet, int first, int end) const
{
    float highest = 0;
    for (const auto& visit : d_visits) {
        float rise = INFINITY;
        for (int g = first; g < end; g++)
            rise = std::min(rise, visit[g] - quiet[g]);
        highest = std::max(highest, rise);
    }
    return highest;
}

} // namespace gr::specsense
