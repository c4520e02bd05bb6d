// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "fft_plan.h"
#include <gnuradio/gr_complex.h>

#include <cmath>
#include <vector>

namespace gr::specsense
{

/*!
 * Takes lone clicks, of up to about 24 samples, out of each FFT.
 *
 * A strong station would hide them from a blanker that reads the samples. So the FFT is
 * whitened and turned back into time, where a click stands alone and a packet does not.
 * That costs two more FFTs, so it is done only where the level suggests a click.
 */
class click_blanker
{
public:
    //! A shorter window has too few samples around a click to show that it is alone.
    static constexpr int MIN_FFT_SIZE = 256;

    explicit click_blanker(const std::vector<float>& window);

    void start_frame(bool follows_on);
    //! `power` is that of each bin, before and after.
    void clean(gr_complex* bins, float* power);
    //! The power taken out of this frame, over the power that is left.
    float impulse_ratio() const { return d_raw_sum / d_clean_sum - 1; }

private:
    //! Returns the share of the whitened power that it took out.
    float blank(gr_complex* bins);
    float shrink_clicks(gr_complex* samples);
    bool is_lone(int block) const;

    const int d_size;
    fft_plan d_to_time, d_to_bins;
    std::vector<float> d_profile; //!< The power that noise has in each block of samples
    std::vector<float> d_weights, d_energy, d_scratch;
    std::vector<char> d_is_click;
    float d_usual_level = NAN; //!< Mean of ln(power) over the bins, without clicks
    int d_watch_windows = 0;   //!< Still to be examined, whatever their level
    double d_raw_sum = 0, d_clean_sum = 0;
};

} // namespace gr::specsense
