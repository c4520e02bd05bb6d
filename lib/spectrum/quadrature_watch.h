// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstdint>
#include <vector>

namespace gr::specsense
{

/*!
 * Tells real samples, such as audio in a stereo file, from IQ.
 *
 * Real samples lie on one line in the IQ plane. So does AM on the centre, but a
 * receiver's noise spreads it across that line by more than rounding or dither can.
 */
class quadrature_watch
{
public:
    void start_frame(uint64_t samples);
    //! Takes the frame's next samples, as I and Q in turn.
    void add(const float* values, int samples);
    //! Ends the frame, and tells whether it had no quadrature part.
    bool frame_is_real();

private:
    std::vector<float> d_kept; //!< Short runs of samples, from all over the frame
    uint64_t d_run_spacing = 0, d_position = 0;
    bool d_is_iq = false; //!< The first run has settled it, as it does for most radios
    bool d_was_real = false;
};

} // namespace gr::specsense
