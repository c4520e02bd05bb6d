// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "decide/band_judge.h"

#include <pmt/pmt.h>

#include <optional>
#include <tuple>

namespace gr::specsense
{

//! In dB, or nil if it is not known.
pmt::pmt_t gain_of(const frame_header& header);

//! The entries that seldom change. Messages share them, which saves half of their cost.
class steady_entries
{
public:
    void tune(const std::vector<band_bins>& layout, const frame_header& tuning);
    //! `dropped_frames` is the count so far.
    const pmt::pmt_t& of(const frame_header& header, uint64_t dropped_frames);

private:
    using values =
        std::tuple<float, uint64_t, uint32_t, float, floor_source, time_source, uint64_t>;

    pmt::pmt_t d_tuning, d_all;
    std::optional<values> d_values; //!< That `d_all` states
};

/*!
 * \param entries the steady ones, and any others that the caller adds
 * \param unjudged why the detector passed over a frame without flags, or null
 * \param spectrum_db left out if empty
 */
pmt::pmt_t occupancy_pdu(pmt::pmt_t entries,
                         const frame_header& header,
                         const verdicts& bands,
                         const char* unjudged,
                         const std::vector<float>& spectrum_db);

} // namespace gr::specsense
