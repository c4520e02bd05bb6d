// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "image_ratio.h"
#include "image_slices.h"

#include <complex>
#include <map>
#include <vector>

namespace gr::specsense
{

/*!
 * Takes IQ images out of a sum of periodograms.
 *
 * An image is X[k] = w conj(X[-k]), so it shows in C[k], the sum of X[k] X[-k]; a station
 * at the mirror frequency does not. In each cell the least-squares w is sum C / sum
 * P[-k], which leaves P[k] + |w|^2 P[-k] - 2 Re(conj(w) C[k]). So w may vary over the
 * span, as real receivers' does. Only where the source is a carrier is w also remembered.
 */
class image_canceller
{
public:
    explicit image_canceller(int fft_size);

    //! Forgets the sums.
    void reset();
    //! Forgets the receiver's w, as a retune calls for.
    void forget();
    //! The bins are in the FFT's own order.
    void add(const std::complex<float>* bins);
    //! `power` is the sum of the FFTs since the last call, with DC in the middle.
    void add_to_slice(int slice, const float* power);
    //! `power` is the sum of the same FFTs, with DC in the middle. `frame_s` is 0 for
    //! a window that is no frame, which neither uses nor teaches the remembered w.
    void cancel(double* power, float averages, double frame_s);
    //! After `cancel`: the same for the slices, given the frame's cells without images.
    void cancel_in_slices(float* cells,
                          const float* frame_cells,
                          slicing rows,
                          float averages);

private:
    struct image {
        int cell;
        std::complex<double> w;
    };
    struct watched_cell {
        image_slices slices;
        uint64_t last_frame; //!< In which it held an image
    };

    void flush();
    void sum_cells(const double* power);
    int mirror(int bin) const { return 2 * (d_size / 2) - bin; }
    //! With an even size, the first bin is its own mirror.
    int first_bin(int cell) const { return std::max(CELL_BINS * cell, 1 - d_size % 2); }
    bool can_be_watched(int cell) const;
    bool keeps_own_line(const double* power, int cell, bool has_source);
    void flatten(const image& found, float* cells, float frame_cell, int count) const;
    std::complex<double> product_at(int bin) const;
    bool mirror_is_line(const double* power, int first, int end, double source) const;

    const int d_size;
    std::vector<std::complex<float>> d_partial;   //!< Of C, since the last flush
    std::vector<std::complex<double>> d_products; //!< C, by distance from DC
    std::vector<double> d_own, d_source;          //!< Each cell's power, and its mirror's
    std::vector<double> d_own_lines; //!< The power of each cell that has a line, or 0
    int d_unflushed = 0;
    bool d_flushed = false; //!< In this frame
    std::vector<image> d_images;
    std::vector<image_ratio> d_ratios;     //!< Of each cell
    std::map<int, watched_cell> d_watched; //!< Only these pay for sums in each slice
    uint64_t d_frames = 0;
};

} // namespace gr::specsense
