// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "band_slices.h"
#include "hold_timer.h"
#include <gnuradio/specsense/calibration.h>

#include <map>

namespace gr::specsense
{

enum band_state : uint8_t { FREE, BUSY, UNKNOWN };

//! Why a band is unknown.
enum class band_reason : uint8_t {
    none,
    unobserved, //!< As the whole frame is
    ignored,
    out_of_span,
    unexplained_power,
    plateau,
    floor_rise,
    gain_dip,
    overload,
    impulses,
    on_hold,
    too_narrow,
    new_floor,
};

//! One value for each band; NaN where it is not known.
struct verdicts {
    std::vector<uint8_t> state;
    std::vector<band_reason> reason;
    std::vector<float> probability, power_db, snr_db, airtime;
};

sensing_mode mode_of(const frame_header& header);

struct judge_settings {
    double pfa, on_hold_s, off_hold_s;
};

/*!
 * Decides each band of a frame.
 *
 * The model alone says what is busy. It has no say in what is free: for that, the noise
 * floor must explain the band's power.
 */
class band_judge
{
public:
    explicit band_judge(const calibration& table) : d_table(table) {}

    //! With no scores, every band is unknown.
    const verdicts& judge(const std::vector<band_bins>& layout,
                          const frame_inputs& frame,
                          const judge_settings& settings);

private:
    void judge_band(size_t index,
                    const band_bins& band,
                    const frame_inputs& frame,
                    const judge_settings& settings);
    const score_scale& scale_for(const frame_inputs& frame, int width);

    const calibration d_table;
    std::tuple<float, float, sensing_mode> d_conditions{}; //!< Those of the scales
    std::map<int, score_scale> d_scales;
    std::map<std::tuple<double, double, int>, hold_timer> d_holds;
    std::vector<float> d_terms;
    float d_peak = 0; //!< Of an overloaded frame's spectrum
    verdicts d_verdicts;
};

} // namespace gr::specsense
