// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "decide/layout.h"
#include <gnuradio/specsense/level_scale.h>
#include <pmt/pmt.h>

namespace gr::specsense
{

//! The calibrated levels of an occupancy message, with the offsets of one tuning.
class level_entries
{
public:
    //! Call it again when the tuning or the scale's gain has changed.
    void tune(const level_scale& scale,
              const std::vector<band_bins>& layout,
              const frame_header& tuning,
              int spectrum_bins);

    pmt::pmt_t added_to(pmt::pmt_t dict,
                        const std::vector<float>& power_db,
                        const std::vector<float>& spectrum_db) const;

private:
    bool d_gives_field = false;
    std::vector<float> d_to_dbm, d_to_field, d_spectrum_to_dbm;
};

} // namespace gr::specsense
