// SPDX-License-Identifier: GPL-3.0-or-later
#include "framer.h"

#include <utility>

namespace gr::specsense
{

framer::framer(welch& estimator,
               stream_follower& stream,
               double integration_s,
               int fft_count)
    : d_welch(estimator), d_stream(stream), d_integration_s(integration_s),
      d_fixed_fft_count(fft_count)
{
}

int framer::fft_count() const
{
    if (d_fixed_fft_count)
        return d_fixed_fft_count;
    return d_welch.fft_count_for(d_integration_s * d_stream.tuning().rate_hz);
}

void framer::cut()
{
    d_unbroken = false;
    if (d_ready || !d_frame.sample_count)
        return;
    d_frame.flags |= CUT_SHORT;
    d_ready = true;
}

void framer::start_frame()
{
    d_frame = d_stream.start_frame(d_position);
    const bool settled = !(d_frame.flags & SETTLING);
    const bool follows_on = std::exchange(d_unbroken, settled);
    if (settled)
        d_welch.start_frame(fft_count(), follows_on);
}

void framer::feed(const void* samples, size_t count)
{
    if (d_stream.advance(d_position))
        cut();
    if (d_ready)
        return;
    if (!d_frame.sample_count)
        start_frame();
    count = std::min<uint64_t>(count, d_stream.next_tag() - d_position);
    size_t taken;
    if (d_frame.flags & SETTLING) {
        const uint64_t end =
            std::min(d_stream.settled_at(), d_frame.sample_start + frame_samples());
        taken = std::min<uint64_t>(count, end - d_position);
        d_ready = d_position + taken == end;
    } else {
        taken = d_welch.feed(samples, count);
        d_ready = d_welch.complete();
    }
    d_position += taken;
    d_frame.sample_count += taken;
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
