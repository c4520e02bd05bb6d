// SPDX-License-Identifier: GPL-3.0-or-later
#include "burst.h"
#include "statistics.h"

#include <numeric>

namespace gr::specsense
{
namespace
{

// Skirts that lie within the floor's own error would make a faint line look wide. They
// are trimmed, but never above a quarter of the peak, for a signal may be as faint.
constexpr float FLOOR_ERROR = 0.12f, TRIM_SIGMAS = 2, TRIM_PEAK_SHARE = 0.25f;
constexpr int TRIM_BINS = 3;
// Past this, single precision would lose a frame in the sum, so older ones count less.
constexpr double MOST_SUMMED_FRAMES = 1e5;

} // namespace

void burst_spectrum::cover(bin_range bins)
{
    const auto wider = d_bins.joined(bins);
    for (auto* values : {&d_excess, &d_floor}) {
        if (!d_bins.empty())
            values->insert(values->begin(), d_bins.first - wider.first, 0);
        values->resize(wider.size());
    }
    d_bins = wider;
}

void burst_spectrum::add(const frame_view& frame,
                         bin_range bins,
                         const float* excess,
                         double length_s)
{
    cover(bins);
    float* sums = d_excess.data() + (bins.first - d_bins.first);
    const float weight = length_s;
    for (int k = 0; k < bins.size(); k++)
        sums[k] += weight * excess[k];
    // The floor's mean, since the gain may change. New bins start from this frame's.
    const float share = length_s / (d_summed_s + length_s);
    const float* floor = frame.floor() + d_bins.first;
    for (int k = 0; k < d_bins.size(); k++)
        d_floor[k] = d_floor[k] ? d_floor[k] + share * (floor[k] - d_floor[k]) : floor[k];
    d_energy += std::accumulate(excess, excess + bins.size(), 0.0) * length_s;
    d_length_s += length_s;
    d_summed_s += length_s;
    if (d_summed_s > MOST_SUMMED_FRAMES * frame.length_s()) {
        for (float& sum : d_excess)
            sum /= 2;
        d_summed_s /= 2;
    }
    d_averages += frame.header().averages * length_s / frame.length_s();
    trim();
}

void burst_spectrum::add(const burst_spectrum& other)
{
    cover(other.d_bins);
    const int offset = other.d_bins.first - d_bins.first;
    for (int k = 0; k < other.d_bins.size(); k++) {
        d_excess[offset + k] += other.d_excess[k];
        d_floor[offset + k] = other.d_floor[k];
    }
    d_energy += other.d_energy;
    d_length_s = std::max(d_length_s, other.d_length_s);
    d_summed_s = std::max(d_summed_s, other.d_summed_s);
    d_averages = std::max(d_averages, other.d_averages);
    trim();
}

double burst_spectrum::energy_in(bin_range bins) const
{
    bins = bins.within(d_bins);
    if (bins.empty())
        return 0;
    const float* first = d_excess.data() + (bins.first - d_bins.first);
    return std::accumulate(first, first + bins.size(), 0.0);
}

double burst_spectrum::crop(bin_range bins)
{
    const double before = energy_in(d_bins);
    for (int k = d_bins.first; k < d_bins.end; k++)
        if (k < bins.first || k >= bins.end)
            d_excess[k - d_bins.first] = 0;
    const double share =
        before > 0 ? std::clamp(energy_in(d_bins) / before, 0.0, 1.0) : 1;
    d_energy *= share;
    trim();
    return share;
}

void burst::absorb(const burst& other)
{
    spectrum.add(other.spectrum);
    evidence += other.evidence;
    is_real |= other.is_real;
    is_click &= other.is_click;
}

void burst_spectrum::trim()
{
    d_trimmed = d_bins;
    const int places = d_bins.size() - TRIM_BINS + 1;
    if (places < 1)
        return;
    const auto around = [&](const std::vector<float>& values, int k) {
        return values[k] + values[k + 1] + values[k + 2];
    };
    float peak = 0;
    for (int k = 0; k < places; k++)
        peak = std::max(peak, around(d_excess, k));
    const float doubt =
        d_summed_s *
        (FLOOR_ERROR + TRIM_SIGMAS * std::sqrt(noise_variance(d_averages, TRIM_BINS)));
    const auto is_doubtful = [&](int k) {
        return around(d_excess, k) <
               std::min(TRIM_PEAK_SHARE * peak, doubt * around(d_floor, k));
    };
    int first = 0, last = places - 1;
    while (first < last && is_doubtful(first))
        first++;
    while (last > first && is_doubtful(last))
        last--;
    d_trimmed = {d_bins.first + first, d_bins.first + last + TRIM_BINS};
}

bin_edges burst_spectrum::edges(double tail) const
{
    return occupied(d_excess.data() + (d_trimmed.first - d_bins.first), d_trimmed, tail);
}

double burst_spectrum::noise() const
{
    const auto found = edges();
    const auto bins = found.bins().within(d_bins);
    const float* floor = d_floor.data() + (bins.first - d_bins.first);
    return std::accumulate(floor, floor + bins.size(), 0.0) / bins.size() *
           (found.high - found.low);
}

} // namespace gr::specsense
