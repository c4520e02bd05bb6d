// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "frame_view.h"

namespace gr::specsense
{

//! What has been measured of one transmission.
struct burst {
    instant start, end;
    double on_s = 0;   //!< Of pulses that have ended
    double step_s = 0; //!< The resolution of its edges
    double evidence = 0;
    double peak_snr = 0;
    bool is_real = false; //!< It is neither noise nor another signal's product

    int64_t id = -1; //!< Once it has been announced
    bin_range announced;
    double restated_s = 0; //!< Its length at the last news of it

    //! Adds power per Hz for that time. The first value is that of the range's first bin.
    void add(bin_range bins, const float* excess, const float* floor, double length_s);
    void add_energy(double energy) { d_energy += energy; }
    //! Counts time in which it was on, but could not be measured.
    void skip(double length_s) { d_skipped_s += length_s; }
    void absorb(const burst& other);

    bool has_spectrum() const { return !d_bins.empty(); }
    bin_edges edges(double tail = BANDWIDTH_TAIL) const;
    float concentration_bins() const
    {
        return effective_bins(d_shape.data(), d_bins.size());
    }
    //! Sums over its bins, of power per Hz. `time_s` is its time on the air.
    double power(double time_s) const;
    double noise() const;

private:
    void cover(bin_range bins);

    bin_range d_bins;
    std::vector<float> d_shape, d_floor;
    double d_energy = 0, d_skipped_s = 0;
};

} // namespace gr::specsense
