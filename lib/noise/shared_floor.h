// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "floor_chain.h"
#include "quiet_spectrum.h"
#include <gnuradio/specsense/frame_header.h>

#include <map>
#include <optional>

namespace gr::specsense
{

//! The floor that the hops of a sweep share, and the tunings of a look around.
class shared_floor
{
public:
    explicit shared_floor(int fft_size) : d_shape(fft_size), d_ones(fft_size, 1) {}

    //! A spectrum of any size, from a tuning that may not be visited again.
    void add_look(const frame_header& header, const std::vector<float>& spectrum);
    //! A frame of a sweep. Each new sweep is judged by those before it.
    void add_frame(const frame_header& header, const float* spectrum);
    //! Null if nothing is known of that tuning yet.
    const floor_verdict* verdict(const frame_header& header);

private:
    struct tuning {
        hop_floor seen;
        double width_hz = 0;
        bool is_swept = false;
        std::optional<floor_verdict> verdict;
    };
    using tunings = std::map<double, tuning>; //!< By their centre

    tunings& tunings_like(const frame_header& header);
    tuning& tuning_of(const frame_header& header);
    void judge(const frame_header& header);

    std::map<std::pair<double, float>, tunings> d_by_rate_and_gain;
    shaped_floor d_shape;
    std::vector<float> d_ones;
    int d_hop = -1;
    uint32_t d_sweep = 0;
    bool d_has_new_looks = false;
};

/*!
 * Brings a quiet spectrum down to the ceiling where a signal has filled it, and tells
 * whether it did. One that was lowered before also follows the ceiling up again.
 */
bool fit_under(quiet_spectrum& quiet,
               const floor_verdict& verdict,
               const frame_header& header,
               bool was_lowered,
               float* scratch);

} // namespace gr::specsense
