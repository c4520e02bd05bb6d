// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "statistics.h"

#include <vector>

namespace gr::specsense
{

class quiet_spectrum;

//! Real receivers' floors move by up to 2 dB from frame to frame.
constexpr float WANDER_LIMIT = 2.5f * NEPERS_PER_DB;

/*!
 * How a frame's noise compares with the quiet spectrum.
 *
 * The converter's own noise c stays as it is when the gain changes, so noise that was q
 * becomes a (q - c) + c.
 */
struct level_change {
    enum kind_type {
        steady,   //!< The level wandered, at most
        rose,     //!< The whole span rose, as it would with the gain
        fell,     //!< Likewise
        reshaped, //!< A wide signal came on or went off
    } kind = steady;
    float typical = 0;         //!< ln of the change in most of the passband
    float followed = 0;        //!< The part of that which is put down to wander
    float converter_noise = 0; //!< c, in the units of the receiver's shape
    float passband_noise = 1;  //!< q where `followed` holds, in those units
    float low_squares = 0; //!< Sum of squared deviations, of the parts below the floor
    int low_parts = 0;
    //! A signal moved the other way, as when automatic gain makes room for it.
    bool opposed = false;
};

//! Compares frames with a quiet spectrum, in up to 32 parts of the span.
class level_fit
{
public:
    explicit level_fit(int fft_size);

    //! The frame is in the quiet spectrum's units.
    level_change
    compare(const quiet_spectrum& reference, const float* frame, float averages);

private:
    struct part {
        int index;
        float rise;      //!< ln of the frame over the quiet spectrum
        float deviation; //!< Of that, on Gaussian noise
        float noise;     //!< The receiver's shape there
        bool in_passband = false;
        bool responsive = false; //!< A change of gain would show here
    };

    void weigh_cells(const quiet_spectrum& reference, const float* frame, float averages);
    bool measure_parts(const quiet_spectrum& reference, float averages, bool all_cells);
    float common_rise(float start);
    void fit_converter_noise(level_change& change) const;
    float expected_rise(const part& each, const level_change& change) const;
    bool is_opposed(const quiet_spectrum& reference, const float* frame, float rise);
    bool climbs_outward() const;
    bool is_symmetric(float rise, float tolerance_share);

    const int d_size;
    const int d_part_count;
    float d_spread = 1, d_lowest_noise = 0, d_passband_noise = 0;
    std::vector<part> d_parts;
    std::vector<float> d_frame_bins, d_quiet_bins, d_frame_cells, d_quiet_cells,
        d_scratch;
};

} // namespace gr::specsense
