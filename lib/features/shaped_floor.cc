// SPDX-License-Identifier: GPL-3.0-or-later
#include "shaped_floor.h"
#include "noise.h"

#include <cmath>
#include <numeric>

namespace gr::specsense
{
namespace
{

constexpr int MAX_SLICES = 128;
constexpr float OPENING_REACH = 0.08f; // Of the span, on either side
constexpr float TREND_REACH = 0.04f;
constexpr float TREND_CEILING = 1.5f * NEPERS_PER_DB;

//! Replaces each value by the extreme within reach, in passes that double their step.
template <typename Pick>
void sliding(std::vector<float>& values, int reach, std::vector<float>& padded, Pick pick)
{
    const int size = values.size(), window = 2 * reach + 1;
    padded.assign(reach, values.front());
    padded.insert(padded.end(), values.begin(), values.end());
    padded.insert(padded.end(), reach, values.back());
    for (int covered = 1; covered < window;) {
        const int step = std::min(covered, window - covered);
        for (int i = 0; i + step < size + 2 * reach; i++)
            padded[i] = pick(padded[i], padded[i + step]);
        covered += step;
    }
    std::copy_n(padded.begin(), size, values.begin());
}

} // namespace

shaped_floor::shaped_floor(int fft_size)
    : d_size(fft_size), d_slices(std::min(MAX_SLICES, fft_size / 2)),
      d_floor(d_slices.size())
{
}

void shaped_floor::fit(const float* spectrum, float averages)
{
    const int count = d_slices.size();
    for (int s = 0; s < count; s++) {
        const int first = part_start(s, count, d_size),
                  end = part_start(s + 1, count, d_size);
        d_slices[s] = std::log(std::accumulate(spectrum + first, spectrum + end, 0.0f) /
                               (end - first));
    }
    box_smooth(d_slices, 1, d_floor);
    const int reach = std::ceil(OPENING_REACH * count);
    sliding(d_floor, reach, d_scratch, [](float a, float b) { return std::min(a, b); });
    sliding(d_floor, reach, d_scratch, [](float a, float b) { return std::max(a, b); });

    // The opening runs along the noise's troughs, about one deviation below its mean.
    const float bias = std::sqrt(noise_variance(averages, 3.0f * d_size / count));
    for (float& value : d_floor)
        value += bias;
    d_scratch.assign(d_floor.begin() + count / 5, d_floor.end() - count / 5);
    d_level = quantile(d_scratch, 0.2f);
}

void shaped_floor::trend(float* bins)
{
    d_scratch.resize(d_slices.size());
    for (size_t s = 0; s < d_slices.size(); s++)
        d_scratch[s] = std::min(d_slices[s], d_floor[s] + TREND_CEILING);
    const int reach = std::ceil(TREND_REACH * d_slices.size());
    box_smooth(d_scratch, reach, d_other);
    box_smooth(d_other, reach, d_scratch);
    spread(d_scratch, bins);
}

void shaped_floor::spread(const std::vector<float>& log_slices, float* bins) const
{
    const int count = log_slices.size();
    const auto centre = [&](int slice) {
        return part_start(2 * slice + 1, 2 * count, d_size);
    };
    float left = std::exp(log_slices[0]);
    std::fill_n(bins, centre(0), left);
    for (int s = 0; s + 1 < count; s++) {
        const float right = std::exp(log_slices[s + 1]);
        const int first = centre(s), length = centre(s + 1) - first;
        const float step = (right - left) / length;
        for (int i = 0; i < length; i++)
            bins[first + i] = left + step * (i + 0.5f);
        left = right;
    }
    std::fill(bins + centre(count - 1), bins + d_size, left);
}

} // namespace gr::specsense
