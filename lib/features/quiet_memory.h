// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "gain_tracker.h"
#include "shaped_floor.h"

#include <cmath>
#include <vector>

namespace gr::specsense
{

/*!
 * One tuning's memory: the mean of each bin in the quietest state that it has shown.
 *
 * Where a frame stands clearly above it, nothing is learned, so a signal that comes on
 * never fades into it. Where a frame falls clearly below, the mean starts again.
 */
class quiet_memory
{
public:
    //! Nothing changes with depth beyond this many frames.
    static constexpr float MAX_DEPTH = 128;

    quiet_memory(int fft_size, gain_knowledge knowledge);

    //! Starts as if it had already seen that spectrum for that many frames.
    void preload(const std::vector<float>& spectrum, float frames, float averages);
    //! From now on the quiet spectrum stays near or above what it is.
    void keep_from_falling();
    //! As `gain`, but without wander and passing dips.
    double steady_gain() const { return d_unit * std::exp(double(d_tracker.anchor())); }
    void learn(const float* spectrum, float averages);
    //! Scales the quiet spectrum, to bring it down to a floor that is known otherwise.
    void lower(const float* factors, float averages);
    //! The best estimate of the noise in each bin, in the input's units.
    void noise(float* out) const;

    float depth = 0;
    double gain = 1;          //!< The input's units over those of the arrays below
    std::vector<float> frame; //!< The latest spectrum
    std::vector<float> quiet;
    std::vector<float> count;   //!< Frames in each bin's mean
    std::vector<float> floor;   //!< Under the quiet spectrum
    std::vector<float> rise;    //!< The frame over the quiet spectrum, squashed
    std::vector<float> recent;  //!< The rise in the few frames before this one
    std::vector<float> lasting; //!< The rise over many frames
    shaped_floor shape;

private:
    void judge_cells(float averages);
    void refit(float averages);

    gain_tracker d_tracker;
    double d_unit = 1;
    float d_mean_count = 0;
    std::vector<float> d_least;
    std::vector<float> d_excess, d_slack, d_trend, d_clipped, d_narrow, d_wide, d_lasting;
    std::vector<float> d_verdict; //!< For each bin: -1 start again, 0 learn, 1 or 2 hold
};

} // namespace gr::specsense
