// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "decide/layout.h"
#include "signals/signal_tracker.h"
#include <gnuradio/specsense/level_scale.h>
#include <pmt/pmt.h>

namespace gr::specsense
{

//! Finds the named channels in which a signal lies.
class channel_names
{
public:
    explicit channel_names(const band_plan& plan);
    pmt::pmt_t at(double low_hz, double high_hz) const;

private:
    std::vector<channel> d_channels; //!< By their low edges
    double d_widest_hz = 0;
};

//! The keys of a signal, which docs/formats.md describes.
pmt::pmt_t signal_entries(const signal_news& news,
                          const channel_names& names,
                          const level_scale& levels);

} // namespace gr::specsense
