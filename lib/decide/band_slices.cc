// SPDX-License-Identifier: GPL-3.0-or-later
#include "band_slices.h"
#include "band_power.h"
#include "statistics.h"

#include <numeric>

namespace gr::specsense
{
namespace
{

// 10 dB above the floor, on top of anything that noise does.
constexpr float PACKET_EXCESS = 10, NOISE_SIGMAS = 5;
// A steady signal's slices vary this much more than expected in under 1 frame in 1,000.
constexpr float KEYED_SIGMAS = 4;
constexpr float ON_SIGMAS = 3, NEAR_PEAK_SIGMAS = 3.5f;
// A slice 30 dB under the peak holds only what the windows beside it let through.
constexpr float LEAKAGE_SHARE = 1e-3f;

} // namespace

band_slices::band_slices(const frame_inputs& frame, const band_bins& band)
    : d_frame(frame), d_rows{int(frame.header.fft_count)}, d_count(d_rows.count())
{
    const int cells = cell_count(frame.size);
    int first = (band.first + CELL_BINS - 1) / CELL_BINS;
    int end = std::min((band.first + band.count) / CELL_BINS, cells);
    d_own_cells = end > first;
    if (!d_own_cells) {
        first = std::min((band.first + band.count / 2) / CELL_BINS, cells - 1);
        end = first + 1;
    }
    d_first_bin = CELL_BINS * first;
    d_bins = CELL_BINS * (end - first);
    const double noise = sum_of(frame.floor + d_first_bin, d_bins) / CELL_BINS;
    const auto ratio = [&](int row) {
        const float* cell = frame.slices + row * cells;
        return float(std::accumulate(cell + first, cell + end, 0.0f) / noise);
    };
    d_boundary = ratio(0);
    for (int s = 0; s < d_count; s++)
        d_ratios[s] = ratio(s + 1);
}

float band_slices::deviation(float bins) const
{
    return std::sqrt(noise_variance(d_rows.averages(0, d_frame.header.averages), bins));
}

bool band_slices::has_packet() const
{
    const float peak = *std::max_element(d_ratios.begin(), d_ratios.begin() + d_count);
    return d_own_cells &&
           peak > PACKET_EXCESS + noise_quantile(deviation(d_bins), NOISE_SIGMAS);
}

//! The number of bins that the band's power is spread over.
float band_slices::signal_bins() const
{
    double sum = 0, squares = 0;
    for (int k = d_first_bin; k < d_first_bin + d_bins; k++) {
        sum += d_frame.spectrum[k];
        squares += double(d_frame.spectrum[k]) * d_frame.spectrum[k];
    }
    // A line is 2 bins wide by this measure, and is then no more than one value.
    return std::max(1.0, sum * sum / squares - 1);
}

//! Whether the slices vary more than those of a steady, noise-like signal of that width.
bool band_slices::is_keyed(float bins) const
{
    const float mean =
        std::accumulate(d_ratios.begin(), d_ratios.begin() + d_count, 0.0f) / d_count;
    float variance = 0;
    for (int s = 0; s < d_count; s++)
        variance += square(d_ratios[s] / mean - 1) / (d_count - 1);
    const float expected = square(deviation(bins)) + square(SHAPE_TOLERANCE);
    const float scatter = std::sqrt((2 + 6 * expected) / d_count);
    if (variance > expected * (1 + KEYED_SIGMAS * scatter))
        return true;
    // Nor does a strong one fall to the floor in two slices running.
    const float off = noise_quantile(deviation(d_bins), ON_SIGMAS);
    const bool strong = mean * noise_quantile(deviation(bins), -1.5f) > off;
    for (int s = 1; s < d_count; s++)
        if (strong && std::max(d_ratios[s - 1], d_ratios[s]) < off)
            return true;
    return false;
}

float band_slices::airtime() const
{
    if (d_count < 2)
        return 1;
    const auto begin = d_ratios.begin(), end = begin + d_count;
    const float peak = *std::max_element(begin, end);
    const float noise = noise_quantile(deviation(d_bins), ON_SIGMAS);
    const float one_window = 1.0f / d_rows.fft_count;
    if (peak < noise)
        return d_boundary > std::max(noise, 2 * peak) ? one_window : 1;
    const float bins = signal_bins();
    if (!is_keyed(bins))
        return 1;

    // The power while on is that of the slices that chance could have put under the peak.
    const float near_peak =
        std::clamp(1 - NEAR_PEAK_SIGMAS * deviation(bins), 0.4f, 0.8f);
    float on_sum = 0, on_count = 0;
    for (auto ratio = begin; ratio != end; ++ratio)
        if (*ratio - 1 > near_peak * (peak - 1)) {
            on_sum += *ratio - 1;
            on_count++;
        }
    const float on_power = on_sum / on_count;
    const float least = std::max(noise, LEAKAGE_SHARE * peak);
    const auto touched = [&](int s) {
        return s >= 0 && s < d_count && d_ratios[s] > least;
    };
    const float dip =
        std::min(0.5f, noise_quantile(deviation(bins), -KEYED_SIGMAS)) * on_power;
    const auto low = [&](int s) { return touched(s) && d_ratios[s] - 1 < dip; };
    // A pause may be too short to empty a slice. Three low ones hold a weaker signal.
    const auto whole = [&](int s) {
        const int run = low(s) + (low(s - 1) ? 1 + low(s - 2) : 0) +
                        (low(s + 1) ? 1 + low(s + 2) : 0);
        return s < 0 || s >= d_count || (touched(s) && (!low(s) || run >= 3));
    };
    float ffts = 0;
    for (int s = 0; s < d_count; s++) {
        // Inside a burst a slice counts whole, however it fades; at an edge, by its
        // power.
        const bool inside = whole(s - 1) && whole(s) && whole(s + 1) &&
                            (d_rows.ffts(s) > 1 || (whole(s - 2) && whole(s + 2)));
        if (inside)
            ffts += d_rows.ffts(s);
        else if (touched(s - 1) || touched(s) || touched(s + 1))
            ffts += d_rows.ffts(s) * (d_ratios[s] - 1) / on_power;
    }
    return std::clamp(ffts * one_window, one_window / 2, 1.0f);
}

} // namespace gr::specsense
