// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "layout.h"
#include <gnuradio/specsense/slices.h>

#include <array>

namespace gr::specsense
{

//! What `decide` is given of one frame. The slices may be null.
struct frame_inputs {
    const frame_header& header;
    int size;
    const float *scores, *spectrum, *floor, *slices;
};

//! One band's power over the noise floor, in each slice of a frame that has slices.
class band_slices
{
public:
    //! Takes the cells that lie wholly in the band, or else the one at its middle.
    band_slices(const frame_inputs& frame, const band_bins& band);

    //! Whether a slice holds far more than noise could, in cells that are the band's own.
    bool has_packet() const;
    //! The share of the frame for which a band that is busy was on the air.
    float airtime() const;

private:
    float deviation(float bins) const;
    float signal_bins() const;
    bool is_keyed(float bins) const;

    const frame_inputs& d_frame;
    const slicing d_rows;
    const int d_count;
    int d_first_bin, d_bins;
    bool d_own_cells;
    float d_boundary;
    std::array<float, MAX_SLICES> d_ratios;
};

} // namespace gr::specsense
