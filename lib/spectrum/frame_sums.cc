// SPDX-License-Identifier: GPL-3.0-or-later
#include "frame_sums.h"
#include "cells.h"
#include "support.h"

#include <volk/volk.h>

namespace gr::specsense
{
namespace
{

// Single precision would lose the last FFTs of a long frame in the sum of the first.
constexpr int FFTS_PER_FLUSH = 256;

VECTORISED void add_to(const float* __restrict power, float* __restrict sum, int count)
{
    for (int i = 0; i < count; i++)
        sum[i] += power[i];
}

VECTORISED void drain(float* __restrict partial, double* __restrict sum, int count)
{
    for (int i = 0; i < count; i++) {
        sum[i] += partial[i];
        partial[i] = 0;
    }
}

//! Returns the largest result, or infinity if one is not a finite float.
VECTORISED float scale_power(const double* sum, double scale, float* out, int count)
{
    float peak = 0;
#pragma omp simd reduction(max : peak)
    for (int i = 0; i < count; i++) {
        out[i] = sum[i] * scale;
        const float value = out[i] == out[i] ? out[i] : INFINITY;
        peak = value > peak ? value : peak;
    }
    return peak;
}

} // namespace

frame_sums::frame_sums(const std::vector<float>& window, bool correct)
    : d_size(window.size()), d_cells(cell_count(d_size)), d_power(d_size),
      d_partial(d_size), d_sum(d_size), d_cell_scratch(d_cells)
{
    if (!correct)
        return;
    d_dc.emplace(window);
    d_images.emplace(d_size);
    if (d_size >= click_blanker::MIN_FFT_SIZE)
        d_blanker.emplace(window);
}

void frame_sums::start(int fft_count, bool follows_on, bool sliced)
{
    d_slicing = {fft_count};
    d_sliced = sliced;
    d_done = d_slice = 0;
    d_slice_end = d_slicing.first_fft(1);
    std::fill(d_partial.begin(), d_partial.end(), 0.0f);
    std::fill(d_sum.begin(), d_sum.end(), 0.0);
    d_slices.assign(sliced ? (d_slicing.count() + 1) * d_cells : 0, 0);
    if (d_dc && !follows_on) {
        d_dc->reset();
        d_images->forget();
    }
    if (d_blanker)
        d_blanker->start_frame(follows_on);
    if (d_images)
        d_images->reset();
}

void frame_sums::add_corrected(gr_complex* bins)
{
    if (d_dc)
        d_dc->remove(bins);
    volk_32fc_magnitude_squared_32f(d_power.data(), bins, d_size);
    if (d_blanker)
        d_blanker->clean(bins, d_power.data());
    if (d_images)
        d_images->add(bins);
    const int positive = (d_size + 1) / 2, negative = d_size / 2;
    add_to(d_power.data(), d_partial.data() + negative, positive);
    add_to(d_power.data() + positive, d_partial.data(), negative);
}

void frame_sums::add_boundary(gr_complex* bins)
{
    add_corrected(bins);
    drain(d_partial.data(), d_sum.data(), d_size);
    if (d_images) {
        d_images->cancel(d_sum.data(), 1, 0);
        d_images->reset();
    }
    scale_power(d_sum.data(), 1, d_partial.data(), d_size);
    cell_means(d_partial.data(), d_size, d_slices.data());
    std::fill(d_partial.begin(), d_partial.end(), 0.0f);
    std::fill(d_sum.begin(), d_sum.end(), 0.0);
}

void frame_sums::add(gr_complex* bins)
{
    add_corrected(bins);
    const bool ends_slice = ++d_done == d_slice_end && d_sliced;
    if (ends_slice || d_done % FFTS_PER_FLUSH == 0 || d_done == d_slicing.fft_count)
        flush();
    if (ends_slice)
        d_slice_end = d_slicing.first_fft(++d_slice + 1);
}

void frame_sums::flush()
{
    if (d_sliced) {
        cell_means(d_partial.data(),
                   d_size,
                   d_cell_scratch.data(),
                   1.0f / d_slicing.ffts(d_slice));
        float* row = d_slices.data() + (d_slice + 1) * d_cells;
        for (int c = 0; c < d_cells; c++)
            row[c] += d_cell_scratch[c];
        if (d_images)
            d_images->add_to_slice(d_slice, d_partial.data());
    }
    drain(d_partial.data(), d_sum.data(), d_size);
}

void frame_sums::finish(
    double scale, double frame_s, float* density, float* slices, frame_header& header)
{
    if (d_images)
        d_images->cancel(d_sum.data(), header.averages, frame_s);
    const float peak =
        scale_power(d_sum.data(), scale / d_slicing.fft_count, density, d_size);
    if (std::isinf(peak))
        header.flags |= NOT_FINITE;
    else if (!std::isnormal(peak))
        header.flags |= DEAD;
    if (header.flags)
        return;

    header.corrected = d_dc.has_value();
    if (d_dc)
        d_dc->end_frame(frame_s, header.clipped_fraction > 0);
    if (d_blanker)
        header.impulse_ratio = d_blanker->impulse_ratio();
    if (!slices)
        return;
    const float unit = scale;
    float* end = std::transform(
        d_slices.begin(), d_slices.end(), slices, [&](float sum) { return sum * unit; });
    std::fill(end, slices + SLICE_VALUES_PER_BIN * d_size, 0.0f);
    if (d_images) {
        cell_means(density, d_size, d_cell_scratch.data());
        d_images->cancel_in_slices(
            slices + d_cells, d_cell_scratch.data(), d_slicing, header.averages);
    }
}

} // namespace gr::specsense
