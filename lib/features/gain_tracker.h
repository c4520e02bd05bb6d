// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <vector>

namespace gr::specsense
{

//! `measured` is a fixed gain whose floor a baseline gives.
enum class gain_knowledge { none, fixed, measured };

/*!
 * Follows the receiver's level, so that wander and gain steps are not signals.
 *
 * A small change is always followed. A large one is followed only if it keeps the
 * spectrum's shape, and never upwards if the gain is known to be fixed.
 */
class gain_tracker
{
public:
    gain_tracker(int fft_size, gain_knowledge knowledge);

    //! ln of the level without wander and passing dips.
    float anchor() const { return d_anchor; }

    /*!
     * Returns ln of the frame's level over that of the quiet spectrum.
     * \param floor the floor under the quiet spectrum
     * \param floor_level that floor where it is low
     * \param averages independent FFTs behind the ratio of the two spectra
     */
    float update(const float* frame,
                 const float* quiet,
                 const float* floor,
                 float floor_level,
                 float averages);

private:
    void measure(const float* frame, const float* quiet, const float* floor, float level);
    float plateau(float deviation);
    bool is_flat(const std::vector<float>& rise, float deviation);
    bool keeps_shape(float deviation, bool large_rise);

    const int d_size;
    const gain_knowledge d_knowledge;
    int d_low_frames = 0;
    float d_level = 0;
    float d_anchor = 0; //!< The level when the shape was last kept
    std::vector<float> d_rise;
    std::vector<bool> d_was_raised;
    std::vector<float> d_noise_rise; //!< Of the parts that hold noise alone, in order
    std::vector<float>
        d_held_rise; //!< Their mean, for as long as a large rise is refused
    int d_held_frames = 0;
    std::vector<float> d_scratch;
};

} // namespace gr::specsense
