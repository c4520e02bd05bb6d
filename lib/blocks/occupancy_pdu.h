// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "decide/band_judge.h"

#include <pmt/pmt.h>

namespace gr::specsense
{

//! In dB, or nil if it is not known.
pmt::pmt_t gain_of(const frame_header& header);

//! The entries of a message that stay the same for as long as the tuning does.
pmt::pmt_t tuning_entries(const std::vector<band_bins>& layout,
                          const frame_header& tuning);

/*!
 * \param dropped whether the detector skipped this frame
 * \param dropped_frames the count so far
 * \param spectrum_db left out if empty
 */
pmt::pmt_t occupancy_pdu(pmt::pmt_t tuning_entries,
                         const frame_header& header,
                         const verdicts& bands,
                         bool dropped,
                         uint64_t dropped_frames,
                         const std::vector<float>& spectrum_db);

} // namespace gr::specsense
