// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "level_fit.h"
#include "shaped_floor.h"

#include <vector>

namespace gr::specsense
{

struct pauses;

/*!
 * The mean of each bin in the quietest state that it has shown, at one gain.
 *
 * Where a frame stands clearly above it, nothing is learned, so a signal that comes on
 * does not fade into it. Where a frame falls clearly below, the mean starts again.
 */
class quiet_spectrum
{
public:
    //! Nothing changes with depth beyond this many frames.
    static constexpr float MAX_DEPTH = 128;

    //! Starts from one frame.
    quiet_spectrum(int fft_size,
                   const float* spectrum,
                   float averages,
                   float usable_share);
    /*!
     * Starts from a baseline, for spectra that are divided by its floor, and never sinks
     * far below it. `measured_floor` must outlive this.
     */
    quiet_spectrum(const std::vector<float>& residual,
                   const float* measured_floor,
                   float frames,
                   float averages);

    //! Writes a spectrum in the units of the arrays below.
    void to_own_units(const float* spectrum, float* out) const;
    //! Sets `frame`, with the change of level taken out, and the three rises.
    void look(const float* spectrum, const level_change& change, float averages);
    //! Learns from the last frame, and takes `level_share` of its level as the usual one.
    void learn(float averages, float frame_s, float level_share);
    //! Brings the mean down to what shows between packets.
    void lower_to(const pauses& between, float averages);
    //! Scales the mean, to bring it down to a floor that is known otherwise.
    void lower_by(const float* factors, float averages);
    //! The best estimate of the noise in each bin, in the input's units.
    void noise(float* out) const;

    //! The input's units over those of the arrays, at the usual level.
    double unit() const { return d_unit; }
    //! ln of the last frame's level over the usual one.
    float last_level() const { return d_change.followed; }
    //! The noise's deviation, over that of Gaussian noise.
    float spread() const { return d_spread; }
    bool is_held(int cell) const { return d_verdict[cell] > LEARN; }
    bool has_baseline() const { return d_measured_floor; }
    //! The floor as the converter gives it, in any units, and its level in the passband.
    const float* receiver_shape() const
    {
        return d_measured_floor ? d_measured_floor : floor.data();
    }
    float passband_noise() const { return d_passband_noise; }

    float depth = 1;          //!< Frames seen
    std::vector<float> frame; //!< The latest spectrum
    std::vector<float> quiet;
    std::vector<float> count;         //!< Frames in each bin's mean
    std::vector<float> floor;         //!< Under the quiet spectrum's narrow features
    std::vector<float> bridged_floor; //!< Under its wide ones too
    std::vector<float> rise;          //!< The frame over the quiet spectrum, squashed
    std::vector<float> recent;        //!< The rise in the few frames before this one
    std::vector<float> lasting;       //!< The rise over many frames
    shaped_floor shape;

private:
    enum verdict : signed char { RESTART = -1, LEARN, HOLD, EVIDENT };

    explicit quiet_spectrum(int fft_size, float usable_share = 1);
    void judge_cells(float averages);
    float level_of_learners() const;
    void measure_spread();
    void refit(float averages);

    double d_unit = 1;
    level_change d_change;
    float d_spread = 1, d_low_squares = 0, d_low_parts = 0;
    const float* d_measured_floor = nullptr;
    float d_passband_noise = 1;
    int d_frames_since_fit = 0;
    std::vector<float> d_least;
    std::vector<float> d_level; //!< The last frame's, for each bin
    // For each cell:
    std::vector<verdict> d_verdict;
    std::vector<float> d_frame_cells, d_quiet_cells, d_mean_ratio;
    std::vector<float> d_excess, d_slack, d_trend, d_clipped, d_narrow, d_wide, d_lasting;
};

} // namespace gr::specsense
