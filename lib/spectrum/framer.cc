// SPDX-License-Identifier: GPL-3.0-or-later
#include "framer.h"

#include <utility>

namespace gr::specsense
{

framer::framer(welch& estimator,
               double rate_hz,
               double center_hz,
               double integration_s,
               int fft_count)
    : d_welch(estimator), d_integration_s(integration_s), d_fixed_fft_count(fft_count),
      d_clock(rate_hz)
{
    d_tuning.rate_hz = rate_hz;
    d_tuning.center_hz = center_hz;
}

int framer::fft_count() const
{
    return d_fixed_fft_count ? d_fixed_fft_count
                             : d_welch.fft_count_for(d_integration_s * d_tuning.rate_hz);
}

void framer::cut()
{
    d_unbroken = false;
    if (d_ready || !d_frame.sample_count)
        return;
    d_frame.flags |= CUT_SHORT;
    d_ready = true;
}

bool framer::set_center(double center_hz)
{
    // A radio reads back a frequency a little off the one that it was asked for.
    const double tolerance_hz =
        d_position ? d_tuning.rate_hz / d_welch.fft_size() / 8 : 0;
    if (std::abs(center_hz - d_tuning.center_hz) <= tolerance_hz)
        return false;
    cut();
    d_tuning.center_hz = center_hz;
    return true;
}

bool framer::set_rate(double rate_hz)
{
    if (std::abs(rate_hz - d_tuning.rate_hz) <= (d_position ? 1e-9 * rate_hz : 0))
        return false;
    cut();
    d_clock.set_rate(d_position, rate_hz);
    d_tuning.rate_hz = rate_hz;
    return true;
}

bool framer::set_gain(double gain_db)
{
    if (d_tuning.gain_db == float(gain_db))
        return false;
    cut();
    d_tuning.gain_db = gain_db;
    return true;
}

void framer::set_hop(int hop, uint32_t sweep, double width_hz)
{
    cut();
    d_tuning.hop = hop;
    d_tuning.sweep = sweep;
    d_tuning.hop_width_hz = width_hz;
}

void framer::mark_gap()
{
    cut();
    d_tuning.gap_count++;
}

void framer::settle_until(uint64_t sample)
{
    if ((sample > d_position) != (d_settled_at > d_position))
        cut();
    d_settled_at = sample;
}

size_t framer::feed(const void* samples, size_t count)
{
    if (!d_frame.sample_count) {
        d_frame = d_tuning;
        d_frame.sample_start = d_position;
        d_clock.date(d_frame);
        const bool settled = d_position >= d_settled_at;
        const bool follows_on = std::exchange(d_unbroken, settled);
        if (settled)
            d_welch.start_frame(fft_count(), follows_on);
        else
            d_frame.flags = SETTLING;
    }
    size_t taken;
    if (d_frame.flags & SETTLING) {
        const uint64_t end =
            std::min(d_settled_at, d_frame.sample_start + frame_samples());
        taken = std::min<uint64_t>(count, end - d_position);
        d_ready = d_position + taken == end;
    } else {
        taken = d_welch.feed(samples, count);
        d_ready = d_welch.complete();
    }
    d_position += taken;
    d_frame.sample_count += taken;
    return taken;
}

void framer::emit(float* density, float* slices, frame_header& header)
{
    if (!d_frame.flags)
        d_welch.finish(d_frame.rate_hz, density, slices, d_frame);
    if (d_frame.flags) {
        d_unbroken = false;
        if (slices)
            std::fill_n(slices, SLICE_VALUES_PER_BIN * d_welch.fft_size(), 0.0f);
    }
    if (d_frame.flags & (CUT_SHORT | SETTLING | NOT_FINITE))
        std::fill_n(density, d_welch.fft_size(), 0.0f);
    header = d_frame;
    d_frame.sample_count = 0;
    d_ready = false;
}

} // namespace gr::specsense
