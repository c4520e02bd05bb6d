// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "layout.h"
#include <gnuradio/specsense/calibration.h>

#include <map>
#include <optional>

namespace gr::specsense
{

enum band_state : uint8_t { FREE, BUSY, UNKNOWN };

//! One value for each band; NaN where it is unknown.
struct verdicts {
    std::vector<uint8_t> state;
    std::vector<float> probability, power_db, snr_db;
};

struct judge_settings {
    double pfa, on_hold_s, off_hold_s;
};

//! Decides each band of a frame.
class band_judge
{
public:
    band_judge(int fft_size, const calibration& table);

    //! With no scores, every band is unknown.
    const verdicts& judge(const std::vector<band_bins>& layout,
                          const frame_header& header,
                          const judge_settings& settings,
                          const float* scores,
                          const float* spectrum,
                          const float* floor);

private:
    struct hold_state {
        bool reported_busy = false;
        std::optional<double> contrary_since_s; //!< When it began to look the other way
    };

    const score_scale& scale_for(const frame_header& header, int width);
    bool hold(const channel& band,
              const frame_header& header,
              const judge_settings& settings,
              bool busy);

    const int d_size;
    const calibration d_table;
    std::pair<float, float> d_conditions{}; //!< The averages and depth of the scales
    std::map<int, score_scale> d_scales;
    std::map<std::tuple<double, double, int>, hold_state> d_holds;
    std::vector<float> d_terms, d_floor, d_without_dc;
    verdicts d_verdicts;
};

} // namespace gr::specsense
