// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

namespace gr::specsense
{

//! The mean of the bins in each cell of a spectrum, times `scale`.
void cell_means(const float* bins, int fft_size, float* cells, float scale = 1);

//! Gives each bin its cell's value.
void spread_cells(const float* cells, int fft_size, float* bins);

//! For a spectrum that `psd` did not correct: puts the bins beside DC in a spike's place.
void bridge_dc(float* bins, int fft_size);

} // namespace gr::specsense
