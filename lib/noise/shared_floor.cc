// SPDX-License-Identifier: GPL-3.0-or-later
#include "shared_floor.h"
#include "statistics.h"

namespace gr::specsense
{
namespace
{

constexpr size_t MAX_TUNINGS = 3 * 4096, MAX_GAINS = 16; // A look is beside each hop
constexpr double USUAL_WIDTH_SHARE = 0.7;
// A signal that is on for 40% of the time is on in so many visits running once in 40.
constexpr int YOUNG_VISITS = 4;
constexpr float SUNK = 1.5f * NEPERS_PER_DB; // More than the ceiling's own scatter
// Smoothing reaches one group, the edge lies within one, and interpolation adds one.
constexpr int BLURRED_GROUPS = 3;

double width_of(const frame_header& header)
{
    return header.hop_width_hz ? header.hop_width_hz : USUAL_WIDTH_SHARE * header.rate_hz;
}

//! The floor's shape blurs a signal's edge. Lowering the free bins there too would dig a
//! notch, which would then be taken for the floor.
void spare_ground_beside(const quiet_spectrum& quiet,
                         const std::vector<float>& change,
                         float* factors)
{
    const int count = change.size(), size = quiet.quiet.size();
    std::vector<float> log_targets(count), targets(size);
    for (int g = 0; g < count; g++)
        log_targets[g] = quiet.shape.log_local()[g] + change[g];
    quiet.shape.spread(log_targets, targets.data());
    for (int g = 0; g < count; g++) {
        const auto first = change.begin() + std::max(g - BLURRED_GROUPS, 0);
        const auto end = change.begin() + std::min(g + BLURRED_GROUPS + 1, count);
        if (std::find(first, end, 0.0f) == end)
            continue;
        for (int k = part_start(g, count, size); k < part_start(g + 1, count, size); k++)
            factors[k] =
                std::max(factors[k], std::min(targets[k] / quiet.quiet[k], 1.0f));
    }
}

} // namespace

shared_floor::tunings& shared_floor::tunings_like(const frame_header& header)
{
    const std::pair key(header.rate_hz,
                        std::isnan(header.gain_db) ? INFINITY : header.gain_db);
    if (d_by_rate_and_gain.size() >= MAX_GAINS && !d_by_rate_and_gain.count(key))
        d_by_rate_and_gain.clear();
    return d_by_rate_and_gain[key];
}

shared_floor::tuning& shared_floor::tuning_of(const frame_header& header)
{
    auto& all = tunings_like(header);
    if (all.size() >= MAX_TUNINGS && !all.count(header.center_hz))
        all.clear();
    auto& found = all[header.center_hz];
    found.width_hz = width_of(header);
    return found;
}

void shared_floor::add_look(const frame_header& header,
                            const std::vector<float>& spectrum)
{
    shaped_floor shape(spectrum.size());
    shape.fit(
        spectrum.data(), std::vector(spectrum.size(), 1.0f).data(), header.averages);
    tuning_of(header).seen.add(shape, true);
    d_has_new_looks = true;
}

void shared_floor::add_frame(const frame_header& header, const float* spectrum)
{
    const bool starts_visit = header.hop != d_hop || header.sweep != d_sweep;
    const bool starts_sweep = starts_visit && header.hop <= d_hop;
    d_hop = header.hop;
    d_sweep = header.sweep;
    auto& visited = tuning_of(header);
    visited.is_swept = true;
    // Clipping squeezes the noise, or buries it.
    if (!header.distortion_power || !visited.seen.visits()) {
        d_shape.fit(spectrum, d_ones.data(), header.averages);
        visited.seen.add(d_shape, starts_visit);
    }
    // One that the sweeps before had missed is judged at once.
    if (starts_sweep || (!visited.verdict && header.sweep > 0))
        judge(header);
}

void shared_floor::judge(const frame_header& header)
{
    auto& all = tunings_like(header);
    std::vector<chained_hop> hops;
    for (const auto& [center_hz, each] : all)
        hops.push_back({center_hz,
                        each.width_hz,
                        &each.seen,
                        each.is_swept && each.seen.visits() < YOUNG_VISITS});
    const auto verdicts = chain_floors(hops, header.rate_hz);
    auto verdict = verdicts.begin();
    for (auto& [center_hz, each] : all)
        each.verdict = *verdict++;
    d_has_new_looks = false;
}

const floor_verdict* shared_floor::verdict(const frame_header& header)
{
    if (d_by_rate_and_gain.empty())
        return nullptr;
    if (d_has_new_looks && header.hop < 0)
        judge(header);
    const auto& all = tunings_like(header);
    const auto found = all.find(header.center_hz);
    return found != all.end() && found->second.verdict ? &*found->second.verdict
                                                       : nullptr;
}

bool fit_under(quiet_spectrum& quiet,
               const floor_verdict& verdict,
               const frame_header& header,
               bool was_lowered,
               float* scratch)
{
    const auto& own = quiet.shape.log_local();
    const int count = own.size();
    const double reach = count * width_of(header) / header.rate_hz / 2;
    const float log_unit = std::log(quiet.unit());
    std::vector<float> change(count), inside;
    for (int g = 0; g < count; g++) {
        change[g] = verdict.ceiling[floor_group(g, count)] - own[g] - log_unit;
        if (std::abs(g + 0.5 - count / 2.0) < std::max(reach, 1.0))
            inside.push_back(change[g]);
    }
    const auto is_filled = [&](float each) { return each < -verdict.least_rise; };
    const bool filled = std::any_of(inside.begin(), inside.end(), is_filled);
    const float sunk = quantile(inside, 0.2f) - verdict.slack;
    if (!filled && !(was_lowered && sunk > SUNK))
        return false;
    for (float& each : change)
        each = !filled ? sunk : is_filled(each) ? each - verdict.slack : 0;
    quiet.shape.spread(change, scratch);
    if (filled)
        spare_ground_beside(quiet, change, scratch);
    quiet.lower_by(scratch, header.averages);
    return true;
}

} // namespace gr::specsense
