// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <array>
#include <complex>
#include <vector>

namespace gr::specsense
{

/*!
 * Takes the receiver's DC offset out of each FFT, and leaves a station on the centre.
 *
 * The offset is a phasor that stands still, though the gain may scale it. A carrier's
 * phasor turns, unless it is within a few Hz of the tuned frequency. So a station moves
 * the phasor as far across the offset as along it, and the gain only along it.
 */
class dc_canceller
{
public:
    static constexpr int REACH_BINS = 3; //!< Of a constant, under the widest window

    explicit dc_canceller(const std::vector<float>& window);

    //! Forgets the offset, as a retune calls for.
    void reset();
    //! The bins are in the FFT's own order.
    void remove(std::complex<float>* bins);
    void end_frame(double frame_s, bool clipped);

private:
    using phasor = std::complex<double>;

    void measure_station(double frame_s);
    void start_frame();

    const int d_size;
    std::array<double, REACH_BINS + 1> d_response{};
    bool d_known = false;
    phasor d_offset;
    phasor d_sum;            //!< Of each window's mean, in this frame
    double d_power_sum = 0;  //!< Of its distance from the offset
    double d_beside_sum = 0; //!< The same for the bins just beyond its reach
    double d_across_sum = 0; //!< The part of d_power_sum that lies across the offset
    int d_windows = 0;
    int d_frames = 0;         //!< Since the start, as far as they count
    int d_quiet_frames = 0;   //!< In a row, until they have confirmed the offset
    double d_noise_power = 0; //!< The quiet power, if that is no lasting station's
    int d_clipped_frames = 0; //!< For which a jump may be the end of clipping
    double d_quiet_power = 0; //!< That power in a frame with no station
    phasor d_resting_at;      //!< Where the mean last came to rest, away from the offset
    double d_resting_s = 0;
    int d_carrier_frames = 0;       //!< For which a jump is still taken for a carrier
    double d_station_amplitude = 0; //!< So much of a change is not the gain's doing
    double d_carrier_power = 0; //!< The recent peak of a frame's mean across the offset
    double d_carrier_age_s = 0;
    std::vector<float> d_far_sums;
    double d_far_noise = 0; //!< Their median, which rises as slowly as the quiet power
};

} // namespace gr::specsense
