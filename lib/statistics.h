// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <algorithm>
#include <vector>

namespace gr::specsense
{

constexpr float NEPERS_PER_DB = 0.23025851f; //!< Of power: ln(10) / 10

//! No real receiver holds its shape better than this share, however long the frame.
constexpr float SHAPE_TOLERANCE = 0.02f;

constexpr float square(float value) { return value * value; }

//! Relative variance of noise summed over adjacent bins, which a Hann window correlates.
inline float noise_variance(float averages, float bins)
{
    return std::max(1.0f, 1.94f - 1 / bins) / (averages * bins);
}

/*!
 * The ratio to its mean that noise of that relative deviation reaches at `sigmas`, which
 * may be negative. Cube roots of power are nearly Gaussian (Wilson and Hilferty).
 */
inline float noise_quantile(float deviation, float sigmas)
{
    const float root = std::max(1 - square(deviation) / 9 + sigmas * deviation / 3, 0.0f);
    return root * root * root;
}

//! The width in bins of a flat spectrum that is as concentrated: 2 for a plain carrier.
inline float effective_bins(const float* power, int count)
{
    double sum = 0, squares = 0;
    for (int k = 0; k < count; k++) {
        const double value = std::max(power[k], 0.0f);
        sum += value;
        squares += value * value;
    }
    return squares > 0 ? sum * sum / squares : count;
}

//! Where each of `parts` nearly equal parts of `size` bins starts.
inline int part_start(int part, int parts, int size)
{
    return static_cast<long long>(part) * size / parts;
}

//! Reorders the values.
inline float quantile(std::vector<float>& values, float share)
{
    const auto nth =
        values.begin() + static_cast<int>(share * (values.size() - 1) + 0.5f);
    std::nth_element(values.begin(), nth, values.end());
    return *nth;
}

//! Mean over `reach` values on either side; the ends are repeated.
inline void box_smooth(const std::vector<float>& in, int reach, std::vector<float>& out)
{
    const int last = in.size() - 1;
    const float weight = 1.0f / (2 * reach + 1);
    out.resize(in.size());
    double sum = 0;
    for (int i = -reach; i < reach; i++)
        sum += in[std::clamp(i, 0, last)];
    for (int i = 0; i <= last; i++) {
        const float entering = in[std::min(i + reach, last)];
        out[i] = (sum + entering) * weight;
        sum += entering - in[std::max(i - reach, 0)];
    }
}

} // namespace gr::specsense
