// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "click_blanker.h"
#include "dc_canceller.h"
#include "image_canceller.h"
#include <gnuradio/gr_complex.h>
#include <gnuradio/specsense/frame_header.h>
#include <gnuradio/specsense/slices.h>
#include <volk/volk_alloc.hh>

#include <optional>

namespace gr::specsense
{

//! Sums a frame's FFTs into its spectrum and slices, correcting each one if asked to.
class frame_sums
{
public:
    frame_sums(const std::vector<float>& window, bool correct);

    void start(int fft_count, bool follows_on, bool sliced);
    //! These two take bins in the FFT's own order, and may change them.
    void add_boundary(gr_complex* bins);
    void add(gr_complex* bins);
    //! `scale` turns one FFT's power into power per Hz. A flagged frame teaches nothing.
    void finish(double scale,
                double frame_s,
                float* density,
                float* slices,
                frame_header& header);

private:
    void add_corrected(gr_complex* bins);
    void flush();

    const int d_size;
    const int d_cells;
    std::optional<dc_canceller> d_dc;
    std::optional<click_blanker> d_blanker;
    std::optional<image_canceller> d_images;
    slicing d_slicing{1};
    bool d_sliced = false;
    int d_done = 0, d_slice = 0, d_slice_end = 0;
    volk::vector<float> d_power;   //!< Of the last FFT, in its own order
    volk::vector<float> d_partial; //!< With DC in the middle, as are those below
    std::vector<double> d_sum;
    std::vector<float> d_slices, d_cell_scratch;
};

} // namespace gr::specsense
