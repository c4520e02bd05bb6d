// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <complex>
#include <cstdint>
#include <optional>

namespace gr::specsense
{

/*!
 * Remembers the receiver's image ratio w in one cell whose mirror holds a carrier.
 *
 * Another carrier within a few Hz of that mirror frequency is coherent with the first for
 * a whole frame, and adds its own ratio to the frame's fit. But the receiver's w stands
 * still, while a carrier's turns, and comes and goes.
 */
class image_ratio
{
public:
    using phasor = std::complex<double>;

    struct fit {
        phasor w;
        double variance;
        double source_power;
        uint64_t frame;
        double frame_s;
    };

    //! Learns from a frame. Gives the receiver's w if the frame's own holds a carrier.
    std::optional<phasor> update(const fit& frame);

private:
    bool differs(const fit& frame, phasor from, double its_variance) const;
    void learn(const fit& frame);

    phasor d_w;
    double d_precision = 0;   //!< 1 / its variance
    bool d_confirmed = false; //!< The fit has stood still there
    phasor d_resting_at;
    double d_resting_s = 0;
    bool d_jumped = false;     //!< It went there straight from a confirmed w
    int d_frames_away = 0;     //!< From w, as far as they count
    double d_source_power = 0; //!< When it was last at w; 0 if the source has paused
    uint64_t d_frame = 0;
};

} // namespace gr::specsense
