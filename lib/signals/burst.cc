// SPDX-License-Identifier: GPL-3.0-or-later
#include "burst.h"

namespace gr::specsense
{

void burst::cover(bin_range bins)
{
    const auto wider = d_bins.joined(bins);
    for (auto* values : {&d_shape, &d_floor}) {
        if (!d_bins.empty())
            values->insert(values->begin(), d_bins.first - wider.first, 0);
        values->resize(wider.size());
    }
    d_bins = wider;
}

void burst::add(bin_range bins, const float* excess, const float* floor, double length_s)
{
    cover(bins);
    float* shape = d_shape.data() + (bins.first - d_bins.first);
    const float weight = length_s;
    for (int k = 0; k < bins.size(); k++)
        shape[k] += weight * excess[k];
    std::copy_n(floor, bins.size(), d_floor.data() + (bins.first - d_bins.first));
}

void burst::absorb(const burst& other)
{
    add(other.d_bins, other.d_shape.data(), other.d_floor.data(), 1);
    d_energy += other.d_energy;
    evidence += other.evidence;
    peak_snr = std::max(peak_snr, other.peak_snr);
    is_real |= other.is_real;
}

bin_edges burst::edges(double tail) const
{
    return occupied(d_shape.data(), d_bins, tail);
}

double burst::power(double time_s) const
{
    return d_energy / std::max(time_s - d_skipped_s, step_s / 2);
}

double burst::noise() const
{
    const auto [low, high] = edges();
    const auto bins = bin_edges{low, high}.bins().within(d_bins);
    double sum = 0, count = 0;
    for (int k = bins.first; k < bins.end; k++)
        if (const float floor = d_floor[k - d_bins.first]; floor > 0)
            sum += floor, count++;
    return sum / count * (high - low);
}

} // namespace gr::specsense
