// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <vector>

namespace gr::specsense
{

//! The noise floor as one spectrum shows it: what lies under all its narrow features.
class shaped_floor
{
public:
    explicit shaped_floor(int fft_size);

    //! `averages` is the number of independent FFTs behind the spectrum.
    void fit(const float* spectrum, float averages);
    //! ln of the floor in each slice of the span.
    const std::vector<float>& log_slices() const { return d_floor; }
    //! ln of the floor where it is low, away from the roll-off.
    float log_level() const { return d_level; }

    void floor(float* bins) const { spread(d_floor, bins); }
    //! A smooth curve through weak features: unlike the floor, it shows them on a slope.
    void trend(float* bins);
    //! Interpolates the ln of a value in each slice to that value in each bin.
    void spread(const std::vector<float>& log_slices, float* bins) const;

private:
    const int d_size;
    std::vector<float> d_slices, d_floor, d_scratch, d_other;
    float d_level = 0;
};

} // namespace gr::specsense
