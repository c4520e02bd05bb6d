// SPDX-License-Identifier: GPL-3.0-or-later
#include "band_power.h"
#include "support.h"

namespace gr::specsense
{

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

} // namespace gr::specsense
