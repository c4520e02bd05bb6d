// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/specsense/slices.h>

#include <array>
#include <complex>

namespace gr::specsense
{

//! What it takes to cancel an image in a cell: P[k], P[-k] and C[k], over its bins.
struct mirror_sums {
    double own = 0, source = 0;
    std::complex<double> product;

    double without_image(std::complex<double> w) const
    {
        return std::max(own + std::norm(w) * source - 2 * (std::conj(w) * product).real(),
                        0.0);
    }
};

//! What all cells of a frame share.
struct slice_layout {
    slice_layout(slicing rows, float averages);

    int count;
    std::array<float, MAX_SLICES> parts; //!< The frame's FFTs over the slice's
    float steady_variance; //!< The most that the shares of a steady cell have
};

//! One cell's sums in each slice of a frame, which show time slots under an image.
class image_slices
{
public:
    void start_frame() { d_count = 0; }
    //! The powers are of the FFTs since the last call, and the product of all so far.
    void add(int slice, const mirror_sums& sums)
    {
        if (!d_count)
            d_product_so_far = 0;
        if (slice == d_count)
            d_slices[d_count++] = {};
        d_slices[slice].own += sums.own;
        d_slices[slice].source += sums.source;
        d_slices[slice].product += sums.product - d_product_so_far;
        d_product_so_far = sums.product;
    }
    /*!
     * Gives each slice's power without the image, over the frame's.
     * \return whether they vary more than those of noise or of a steady station
     */
    bool shares(std::complex<double> w,
                const slice_layout& layout,
                std::array<float, MAX_SLICES>& out) const;

private:
    std::complex<double> refit(std::complex<double> w, const slice_layout& layout) const;

    std::array<mirror_sums, MAX_SLICES> d_slices;
    int d_count = 0;
    std::complex<double> d_product_so_far;
};

} // namespace gr::specsense
