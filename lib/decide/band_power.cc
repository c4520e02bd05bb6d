// SPDX-License-Identifier: GPL-3.0-or-later
#include "band_power.h"
#include "support.h"

#include <algorithm>
#include <cmath>

namespace gr::specsense
{
namespace
{

void bridge_run(const float* spectrum, std::vector<float>& floor, int first, int end)
{
    const int size = floor.size(), skirt = size / 32 + 1;
    const auto lowest = [&](int from, int to) {
        return *std::min_element(floor.data() + std::max(from, 0),
                                 floor.data() + std::min(to, size));
    };
    const bool has_left = first > size / 64, has_right = end < size - size / 64;
    if (!has_left && !has_right)
        return;
    const float left = has_left ? lowest(first - skirt, first) : lowest(end, end + skirt);
    const float right = has_right ? lowest(end, end + skirt) : left;

    const int quarter = (end - first) / 4;
    const double power = sum_between(spectrum, size, first + quarter, end - quarter);
    const double noise = sum_between(floor.data(), size, first + quarter, end - quarter);
    const double bridged = std::sqrt(double(left) * right) * (end - first - 2 * quarter);
    // Otherwise the floor is a real one, which may well be domed.
    const bool holds_signal = power < 1.4 * noise || noise > 4 * bridged;
    if (!holds_signal)
        return;
    const float step = std::pow(right / left, 1.0f / (end - first));
    float line = left;
    for (int k = first; k < end; k++, line *= step)
        floor[k] = std::min(floor[k], line);
}

} // namespace

VECTORISED double sum_of(const float* bins, int count)
{
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int k = 0; k < count; k++)
        sum += bins[k];
    return sum;
}

double sum_between(const float* bins, int size, double low, double high)
{
    const int first = low, last = high;
    const double sum = sum_of(bins + first, last - first);
    return sum - (low - first) * bins[first % size] + (high - last) * bins[last % size];
}

void bridge_floor(const float* logits, const float* spectrum, std::vector<float>& floor)
{
    const int size = floor.size(), longest_gap = size / 64;
    for (int k = 0; k < size; k++) {
        if (logits[k] <= 0)
            continue;
        const int first = k;
        int end = k + 1;
        for (; k < size && k - end <= longest_gap; k++)
            end = logits[k] > 0 ? k + 1 : end;
        // The floor's opening reaches only half as far at the span's edges.
        const bool at_edge = first <= longest_gap || end >= size - longest_gap;
        if (end - first > size / (at_edge ? 16 : 8))
            bridge_run(spectrum, floor, first, end);
    }
}

void remove_dc(std::vector<float>& spectrum, float least_ratio)
{
    float* dc = spectrum.data() + spectrum.size() / 2;
    const float beside = (dc[-3] + dc[-2] + dc[2] + dc[3]) / 4;
    if (dc[0] > least_ratio * beside)
        std::fill(dc - 1, dc + 2, beside);
}

} // namespace gr::specsense
