// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "frame_view.h"

namespace gr::specsense
{

//! The spectrum of one transmission, summed over its frames.
class burst_spectrum
{
public:
    //! `excess` is in power per Hz, and starts at the first of those bins.
    void
    add(const frame_view& frame, bin_range bins, const float* excess, double length_s);
    void add(const burst_spectrum& other);
    void add_energy(double energy) { d_energy += energy; }
    //! Keeps only those bins, and gives their share of the energy.
    double crop(bin_range bins);

    bool empty() const { return d_bins.empty(); }
    double length_s() const { return d_length_s; }
    double averages() const { return d_averages; }
    float effective_width() const
    {
        return effective_bins(d_excess.data(), d_bins.size());
    }
    bin_range bins() const { return d_bins; }
    double energy_in(bin_range bins) const;
    bin_edges edges(double tail = BANDWIDTH_TAIL) const;
    //! Summed over the bins, in power per Hz times seconds.
    double energy() const { return d_energy; }
    //! The floor's power per Hz, summed over the bandwidth.
    double noise() const;

private:
    void cover(bin_range bins);
    void trim();

    bin_range d_bins, d_trimmed;
    std::vector<float> d_excess, d_floor;
    double d_energy = 0, d_length_s = 0, d_averages = 0;
    double d_summed_s = 0; //!< The time that `d_excess` stands for
};

//! What is known of one transmission.
struct burst {
    burst_spectrum spectrum;
    instant start, end;
    double on_s = 0;     //!< In which it was on, and could be measured
    double step_s = 0;   //!< The resolution of its edges
    double evidence = 0; //!< Of its power, as `key_timer` gives it
    double peak_snr = 0;
    int pulses = 0;         //!< That have ended
    bool is_click = false;  //!< So far, each of its pulses has been one
    bool is_merged = false; //!< It has proved to be part of another
    bool is_real = false;   //!< It is not noise

    int64_t id = -1; //!< Once it has been announced
    bin_range announced;
    double restated_s = 0; //!< Its length at the last news of it

    //! Adds another part of the same transmission.
    void absorb(const burst& other);
    double length_s() const { return end - start; }
    //! While on, summed over the bins.
    double power() const { return spectrum.energy() / std::max(on_s, step_s / 2); }
    double snr() const { return power() / spectrum.noise(); }
};

} // namespace gr::specsense
