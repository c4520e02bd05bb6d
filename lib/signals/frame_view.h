// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "bins.h"
#include "decide/band_slices.h"
#include <gnuradio/specsense/calibration.h>

#include <map>

namespace gr::specsense
{

//! A moment on both of the stream's clocks, which a gap in the samples sets apart.
struct instant {
    double elapsed_s = 0, sample = 0;

    instant towards(const instant& other, double share) const
    {
        return {elapsed_s + share * (other.elapsed_s - elapsed_s),
                sample + share * (other.sample - sample)};
    }
    double operator-(const instant& other) const { return elapsed_s - other.elapsed_s; }
    bool operator<(const instant& other) const { return elapsed_s < other.elapsed_s; }
};

//! The power in some bins, during one slice or one whole frame.
struct power_step {
    instant begin, end;
    double excess, noise; //!< Sums over the bins, of power per Hz
    float looks;          //!< Independent values behind it
    int row;              //!< Of the slices, or -1 for a whole frame

    double length_s() const { return end - begin; }
    //! A moment, made later by a share of this step's length.
    instant moved(instant from, double share) const
    {
        return {from.elapsed_s + share * length_s(),
                from.sample + share * (end.sample - begin.sample)};
    }
};

//! The bins to average in a spectrum of so many FFTs, so that no dip is one of chance.
int smoothing_for(double averages);

//! One observed frame, with the sums that are asked of it again and again.
class frame_view
{
public:
    explicit frame_view(const calibration& table) : d_table(table) {}

    void read(const frame_inputs& frame, bin_range watched);

    const frame_header& header() const { return d_header; }
    int size() const { return d_size; }
    bin_range watched() const { return d_watched; }
    instant begin() const { return at(0); }
    instant end() const { return at(header().sample_count); }
    double length_s() const { return end() - begin(); }
    instant row_begin(int row) const { return d_row_edges[row]; }
    double row_length_s(int row) const { return d_row_edges[row + 1] - d_row_edges[row]; }
    double bin_hz() const { return header().rate_hz / size(); }
    const float* scores() const { return d_frame->scores; }
    const float* floor() const { return d_frame->floor; }

    //! Each bin's power over the floor.
    const float* excess() const { return d_excess.data(); }
    double excess(bin_range bins) const { return sum(d_excess_sums, bins); }
    double noise(bin_range bins) const { return sum(d_noise_sums, bins); }
    double snr(bin_range bins) const { return excess(bins) / noise(bins); }
    //! The standard deviation that noise gives the SNR of so many bins.
    float deviation(int bins) const;
    //! Whether the power in those bins is measurably over the floor.
    bool is_lifted(bin_range bins) const;
    int smoothing_bins() const { return d_smoothing_bins; }
    //! The power of a bin over the floor, on the lower side of those bins.
    double level_beside(bin_range bins) const;

    //! Of the clicks that were taken out, summed over the bins, in power per Hz times
    //! seconds.
    double blanked_energy() const { return d_blanked_energy; }
    //! The floor's mean in one bin of the span's middle half.
    double passband_noise() const;
    //! The floor there is 5 dB under that.
    bool is_filtered_out(bin_range bins) const;
    //! Filtered out, or in the span's outer tenths.
    bool is_in_stop_band(bin_range bins) const;
    //! The mean of `excess` over the last frames, or this one's if there were none.
    double usual_excess(bin_range bins) const;
    //! Takes this frame into that mean, or starts it again.
    void remember();
    void forget() { d_remembered = 0; }
    //! Both are sums over bins, of power per Hz.
    bool may_be_clipping_product(double power, double source_power) const;

    //! The score that one bin of noise exceeds at that rate.
    float threshold(double pfa);
    //! ln(1 / p), where p is the chance that noise gets such scores in those bins.
    float evidence(bin_range bins);

    /*!
     * The course of the power in `band` through the frame. It is one step if there are no
     * slices, or if their cells take in too much from outside `reach`: the band would
     * then seem to go on after its own signal.
     */
    void steps(bin_range band,
               bin_range reach,
               std::vector<power_step>& out,
               double most_foreign_share = 0.01) const;
    power_step whole_step(bin_range band) const;
    //! The median cell's power in a row of the slices, over its mean in the frame's
    //! others.
    float span_lift(int row) const;
    //! A cell's power over the floor in one row of the slices, summed over its bins.
    double cell_excess(int row, int cell) const;

private:
    instant at(double samples) const;
    double sum(const std::vector<double>& sums, bin_range bins) const
    {
        bins = bins.within({0, d_size});
        return bins.empty() ? 0 : sums[bins.end] - sums[bins.first];
    }
    bin_range bins_of(int first_cell, int end_cell) const;
    float looks(bin_range bins) const;
    const score_scale& scale_for(int bins);

    const calibration d_table;
    frame_header d_header;
    int d_size = 0;
    const frame_inputs* d_frame = nullptr; //!< Only while it is being processed
    bin_range d_watched;
    int d_smoothing_bins = 0;
    double d_blanked_energy = 0;
    std::vector<float> d_excess, d_usual_excess;
    int d_remembered = 0;
    std::vector<double> d_excess_sums, d_noise_sums;
    std::vector<instant> d_row_edges;
    std::tuple<float, float, sensing_mode> d_conditions{}; //!< Those of the scales
    std::map<int, score_scale> d_scales;
};

} // namespace gr::specsense
