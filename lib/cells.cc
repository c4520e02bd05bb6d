// SPDX-License-Identifier: GPL-3.0-or-later
#include "cells.h"
#include "support.h"
#include <gnuradio/specsense/slices.h>

#include <numeric>

namespace gr::specsense
{
namespace
{

GATHERING void
whole_cells(const float* __restrict bins, float* __restrict cells, int count, float scale)
{
    static_assert(CELL_BINS == 8);
    for (int c = 0; c < count; c++) {
        const float* x = bins + CELL_BINS * c;
        cells[c] =
            scale * (((x[0] + x[1]) + (x[2] + x[3])) + ((x[4] + x[5]) + (x[6] + x[7])));
    }
}

} // namespace

void cell_means(const float* bins, int fft_size, float* cells, float scale)
{
    const int count = cell_count(fft_size), last_start = CELL_BINS * (count - 1);
    whole_cells(bins, cells, count, scale / CELL_BINS);
    if (fft_size % CELL_BINS)
        cells[count - 1] = std::accumulate(bins + last_start, bins + fft_size, 0.0f) *
                           scale / (fft_size - last_start);
}

void spread_cells(const float* cells, int fft_size, float* bins)
{
    const int count = cell_count(fft_size);
    for (int c = 0; c < count; c++)
        std::fill_n(bins + CELL_BINS * c, CELL_BINS, cells[c]);
    std::fill(bins + CELL_BINS * count, bins + fft_size, cells[count - 1]);
}

void bridge_dc(float* bins, int fft_size)
{
    float* dc = bins + fft_size / 2;
    const float beside = (dc[-3] + dc[-2] + dc[2] + dc[3]) / 4;
    if (dc[0] > 2 * beside)
        std::fill(dc - 1, dc + 2, beside);
}

} // namespace gr::specsense
