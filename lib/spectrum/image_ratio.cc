// SPDX-License-Identifier: GPL-3.0-or-later
#include "image_ratio.h"

#include <algorithm>

namespace gr::specsense
{
namespace
{

// A fit's squared error is exponential, and passes this many variances once in 9 million.
constexpr double NOISE_VARIANCES = 16;
// A receiver's w may drift by 5%, so a carrier 26 dB under an image is part of it.
constexpr double DRIFT_SHARE = 0.05 * 0.05;
// A carrier 0.03 Hz from the mirror frequency turns by those 5% in this time.
constexpr double RESTING_S = 0.25;
// A jump that nothing explains is a carrier on the source's own clock. It is held for as
// long as one on the DC offset is.
constexpr double CARRIER_RESTING_S = 30;
// A jump spreads over the frame that it falls in, and the next.
constexpr int JUMP_FRAMES = 2;
// w may change with the gain, whose steps change the source by 1 dB or more.
constexpr double GAIN_STEP = 1.25;
// A w that falls to under half was a carrier that has gone off, or is now corrected.
constexpr double FALL_RATIO = 4;
// The mean over this many frames keeps a tenth of a carrier that turns in 160 of them.
constexpr double MEAN_FRAMES = 256;

} // namespace

bool image_ratio::differs(const fit& frame, phasor from, double its_variance) const
{
    return std::norm(frame.w - from) > NOISE_VARIANCES * (frame.variance + its_variance) +
                                           DRIFT_SHARE * std::norm(from);
}

void image_ratio::learn(const fit& frame)
{
    d_precision = d_precision * (1 - 1 / MEAN_FRAMES) + 1 / frame.variance;
    d_w += (frame.w - d_w) / (frame.variance * d_precision);
}

std::optional<image_ratio::phasor> image_ratio::update(const fit& frame)
{
    if (frame.frame != d_frame + 1)
        d_source_power = 0;
    d_frame = frame.frame;
    bool away = d_precision && differs(frame, d_w, 1 / d_precision);
    d_frames_away = away ? std::min(d_frames_away + 1, JUMP_FRAMES + 1) : 0;
    const bool jumping = away && d_confirmed && d_frames_away <= JUMP_FRAMES;
    if (jumping && (frame.source_power > GAIN_STEP * d_source_power ||
                    GAIN_STEP * frame.source_power < d_source_power)) {
        *this = {};
        return std::nullopt;
    }

    if (differs(frame, d_resting_at, frame.variance) || jumping) {
        d_resting_at = frame.w;
        d_resting_s = 0;
        d_jumped = jumping && FALL_RATIO * std::norm(frame.w) > std::norm(d_w);
    } else {
        d_resting_s += frame.frame_s;
    }
    if (d_resting_s >= (d_jumped ? CARRIER_RESTING_S : RESTING_S)) {
        if (away)
            d_precision = d_frames_away = 0;
        away = false;
        d_confirmed = true;
    }
    if (!away)
        d_source_power = frame.source_power;
    // Until it is confirmed, w is the mean of all fits, in which a carrier turns away.
    if (!away || !d_confirmed)
        learn(frame);
    return away ? std::optional(d_w) : std::nullopt;
}

} // namespace gr::specsense
