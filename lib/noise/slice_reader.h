// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/specsense/frame_header.h>
#include <gnuradio/specsense/slices.h>

#include <vector>

namespace gr::specsense
{

//! The slices of a frame in which most of the span was well below the frame's mean.
struct pauses {
    float averages = 0;       //!< Independent FFTs in them; 0 if there are none
    std::vector<float> cells; //!< Their mean power per Hz
    //! How much more the frame's spectrum varies for them: 1 if the slices are level.
    float unevenness = 1;
    bool at_end = false; //!< The frame ends in one
    bool recur = false;  //!< Another pause, in this frame or the last, had the same level
    float count = 0; //!< Of separate deep pauses; one that may have begun earlier is half
};

/*!
 * Finds the peaks and pauses in a frame's slices.
 *
 * Each slice is compared with the frame's own mean, so this needs no noise floor, and a
 * steady signal looks as noise does.
 */
class slice_reader
{
public:
    explicit slice_reader(int fft_size);

    //! With no slices there are no peaks and no pauses.
    void read(const float* slices, const float* spectrum, const frame_header& header);

    pauses between;
    // For each cell, the highest of the slices; about 0 on noise:
    std::vector<float> narrow_peak; //!< In 2 cells, in deviations, over the slice's level
    std::vector<float> wide_peak;   //!< The same in 7 cells
    std::vector<float> span_peak;   //!< ln of the ratio in 15 cells, whatever the level

private:
    void unmask_boundary(const float* boundary, const float* first);
    void add_peaks(float level, float averages);
    void find_pauses(const float* slices, const frame_header& header);
    float* ratios() { return d_padded.data() + PADDING; }

    static constexpr int PADDING = 8;
    const int d_size;
    const int d_cells;
    std::vector<float> d_mean, d_last_slice, d_padded, d_clipped, d_splatter,
        d_log_levels;
    float d_lowest_level = 1;
    float d_last_pause_level = NAN; //!< ln of its geometric mean
};

} // namespace gr::specsense
