// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <algorithm>

/*!
 * \file
 * A frame's slices are a coarse picture of it in time and frequency, as mean power per
 * Hz. They are rows of fft_size / CELL_BINS cells, and the last cell takes any bins that
 * are left over. Row 0 is one window across the frame's start, and the rows after it
 * divide the frame's FFTs among them, in order. Rows that are not used hold zeros.
 */
namespace gr::specsense
{

constexpr int CELL_BINS = 8;
constexpr int MAX_SLICES = 31;
constexpr int SLICE_VALUES_PER_BIN = (MAX_SLICES + 1) / CELL_BINS;

constexpr int slices_bytes(int fft_size)
{
    return sizeof(float) * SLICE_VALUES_PER_BIN * fft_size;
}

constexpr int cell_count(int fft_size) { return fft_size / CELL_BINS; }

//! The bin after the last one of that cell.
constexpr int cell_end(int cell, int fft_size)
{
    return cell + 1 < cell_count(fft_size) ? CELL_BINS * (cell + 1) : fft_size;
}

//! How a frame's FFTs are divided among its slices.
struct slicing {
    int fft_count;

    //! From 1 to MAX_SLICES, whatever a header may claim.
    constexpr int count() const
    {
        const int last = std::max(fft_count, 1) - 1;
        return last / (last / MAX_SLICES + 1) + 1;
    }
    constexpr int first_fft(int slice) const
    {
        return static_cast<long long>(slice) * fft_count / count();
    }
    constexpr int ffts(int slice) const
    {
        return first_fft(slice + 1) - first_fft(slice);
    }
    //! Independent FFTs in that slice, given those in the whole frame.
    constexpr float averages(int slice, float frame_averages) const
    {
        return std::max(1.0f, frame_averages * ffts(slice) / fft_count);
    }
};

} // namespace gr::specsense
