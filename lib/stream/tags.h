// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/specsense/stream_follower.h>

namespace gr::specsense
{

struct hop_place {
    int hop;
    uint32_t sweep;
    double width_hz;
};

//! What the tags on one sample say. A value that makes no sense is passed over.
struct sample_tags {
    tuning_change tuning;
    std::optional<precise_seconds> time_s;
    std::optional<double> usable_hz;
    std::optional<bool> settling;
    std::optional<hop_place> hop;

    void read(const tag_t& tag);
};

//! Takes `freq`, `rate` and `gain` from a dict, or from a single (key . value) pair.
tuning_change read_command(const pmt::pmt_t& message);

} // namespace gr::specsense
