// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/specsense/band_plan.h>
#include <gnuradio/specsense/frame_header.h>

namespace gr::specsense
{

//! Where a band lies among the bins. Bin k reaches from k to k + 1.
struct band_bins {
    channel band;
    int index;        //!< In the plan
    double coverage;  //!< The share of the band that this tuning judges; 0 for none
    bool may_be_free; //!< False if the rest of the band is seen by no tuning
    bool ignored;
    bool too_narrow;  //!< Narrower than a bin, so no bin speaks for it alone
    double low, high; //!< The judged part
    int first, count; //!< The bins whose scores are pooled
};

std::vector<band_bins>
lay_out(const band_plan& plan, const frame_header& tuning, int bins);

} // namespace gr::specsense
