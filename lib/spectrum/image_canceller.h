// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <complex>
#include <vector>

namespace gr::specsense
{

/*!
 * Takes IQ images out of a sum of periodograms.
 *
 * An image is X[k] = w conj(X[-k]), so it shows in C[k], the sum of X[k] X[-k]; a station
 * at the mirror frequency does not. In each cell the least-squares w is sum C / sum
 * P[-k], which leaves P[k] + |w|^2 P[-k] - 2 Re(conj(w) C[k]). Nothing is kept from one
 * frame to the next, and w may vary over the span, as real receivers' does.
 */
class image_canceller
{
public:
    explicit image_canceller(int fft_size);

    void reset();
    //! The bins are in the FFT's own order.
    void add(const std::complex<float>* bins);
    //! `power` is the sum of the same FFTs, with DC in the middle.
    void cancel(double* power, float averages);
    //! After `cancel`: the same for a slice's cells, given the frame's without images.
    void cancel_in_slice(float* cells, const float* frame_cells) const;

private:
    struct image {
        int cell;
        float ratio; //!< |w|^2
    };

    void flush();
    int mirror(int bin) const { return 2 * (d_size / 2) - bin; }
    std::complex<double> product_at(int bin) const;

    const int d_size;
    std::vector<float> d_mirrored, d_partial_real, d_partial_imag;
    std::vector<std::complex<double>> d_products; //!< C, by distance from DC
    std::vector<double> d_own, d_source;          //!< Each cell's power, and its mirror's
    int d_unflushed = 0;
    std::vector<image> d_images;
};

} // namespace gr::specsense
