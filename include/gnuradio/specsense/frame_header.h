// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cmath>
#include <cstdint>

namespace gr::specsense
{

//! Why a frame was not observed. Any of these makes every band unknown.
enum frame_flag : uint32_t {
    CUT_SHORT = 1,  //!< A retune or a gap ended it early
    SETTLING = 2,   //!< Its samples may belong to the tuning before
    NOT_FINITE = 4, //!< It holds NaN or infinity
    DEAD = 8,       //!< Its samples stand still, for half an FFT or more
    REAL = 16,      //!< It has no quadrature part, so its spectrum is a mirror image
};

enum class time_source : uint32_t { none, stream, host };
enum class floor_source : uint32_t { estimated, sweep, baseline };

//! Why no band of a frame that was observed can be called free.
enum class frame_doubt : uint8_t { none, floor_rise, gain_dip, overload, impulses };

//! All that is known about a frame. One travels beside each spectrum, in its own stream.
struct alignas(128) frame_header {
    uint64_t sample_start = 0;
    uint64_t sample_count = 0;
    uint64_t utc_seconds = 0;
    double utc_fraction_s = 0;
    double elapsed_s = 0; //!< Since the first sample, gaps included
    double center_hz = 0;
    double rate_hz = 0;
    double hop_width_hz = 0; //!< The share of a sweep that this hop answers for
    int32_t hop = -1;        //!< Index within a sweep, or -1
    uint32_t sweep = 0;
    float gain_db = NAN; //!< NaN if nobody has told it
    uint32_t flags = 0;
    uint32_t gap_count = 0; //!< Losses of samples before this frame
    uint32_t fft_count = 0;
    float averages = 0; //!< Independent FFTs that would give the same variance
    float clipped_fraction = 0;
    time_source clock = time_source::none;
    float depth = 0; //!< Frames behind the noise floor, this one included
    floor_source floor = floor_source::estimated;
    float distortion_power = 0; //!< The most that clipping can have made; full scale is 1
    float impulse_ratio = 0;    //!< The power of blanked clicks, over that of the rest
    bool corrected = false;     //!< DC, the IQ image and clicks have been taken out
    bool has_boundary = false;  //!< The slices hold a window across the frame's start
    bool fixed_gain = false;    //!< A rise of the whole span is taken for a signal
    bool plateau = false; //!< What looks like the floor may be a wide, centred signal
    bool filled = false; //!< Other tunings have shown that a wide signal lies in this one
    frame_doubt doubt = frame_doubt::none;
    float usable_share = 1; //!< Of the span, which the radio's filter passes
};

static_assert(sizeof(frame_header) == 128, "flowgraphs name this size");

} // namespace gr::specsense
