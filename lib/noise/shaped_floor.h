// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <vector>

namespace gr::specsense
{

//! The noise floor as one spectrum shows it, in up to 128 equal groups of bins.
class shaped_floor
{
public:
    //! Outside the usable share of the span lies the stop band of the receiver's filter.
    explicit shaped_floor(int fft_size, float usable_share = 1);

    //! Each bin is a mean of `frames[bin]` frames, of `averages` independent FFTs each.
    void fit(const float* spectrum, const float* frames, float averages);

    //! ln of the local floor: what lies under all that is narrower than a sixth of the
    //! span.
    const std::vector<float>& log_local() const { return d_local; }
    //! ln of the local floor where it is low, away from the roll-off.
    float log_level() const { return d_level; }
    //! The standard deviation of log_local.
    float deviation() const { return d_deviation; }
    //! Whether the floor was taken from beside a steep-sided plateau.
    bool has_plateau() const { return d_plateau; }

    void local(float* bins) const { spread(d_local, bins); }
    //! The local floor, bridged under wider signals.
    void bridged(float* bins) const { spread(d_bridged, bins); }
    //! A smooth curve through weak features: unlike the floor, it shows them on a slope.
    void trend(float* bins);
    //! Interpolates the ln of a value in each group to that value in each bin.
    void spread(const std::vector<float>& log_groups, float* bins) const;

private:
    void open(const float* spectrum, const float* frames, float averages);

    int d_size;
    float d_usable_share;
    std::vector<float> d_groups, d_local, d_bridged, d_scratch, d_other;
    float d_deviation = 0; //!< Of the local floor's logarithm
    float d_level = 0;
    bool d_plateau = false;
};

} // namespace gr::specsense
