// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/specsense/stream_clock.h>

#include <algorithm>
#include <chrono>

namespace gr::specsense
{
namespace
{

// Fifty times the worst drift of a sample clock. Frames still tile to a fiftieth of their
// length while both offsets slew.
constexpr double MAX_SLEW = 0.01;
// A time further behind the host than this steps forward. Less is slewed within 4 s.
constexpr double LEAST_STEP_S = 0.04;
// A stamp is rounded to a sample, or by some recorders to a microsecond.
constexpr double STAMP_ROUNDINGS = 1.5, FINEST_STAMP_S = 1e-6;
// No radio has been counting for ten years, and no recording is from the 1970s.
constexpr double EARLIEST_UTC_S = 3.15e8;

bool is_utc(precise_seconds time_s) { return time_s > EARLIEST_UTC_S; }

//! An offset after `passed_s` on its way to a target. It never steps back.
precise_seconds
approach(precise_seconds offset_s, precise_seconds target_s, precise_seconds passed_s)
{
    if (target_s - offset_s > LEAST_STEP_S)
        return target_s;
    const precise_seconds most_s = MAX_SLEW * passed_s;
    return std::clamp(target_s, offset_s - most_s, offset_s + most_s);
}

} // namespace

host_time host_time::now()
{
    using namespace std::chrono;
    // In this order, a pause between the two makes UTC seem early, which steps nothing.
    const duration<precise_seconds> utc = system_clock::now().time_since_epoch();
    const duration<double> steady = steady_clock::now().time_since_epoch();
    return {utc.count(), steady.count()};
}

//! The samples counted, and the gaps that the stream's own time has shown.
precise_seconds stream_clock::stream_s(uint64_t sample) const
{
    return d_anchor_s + (precise_seconds(sample) - d_anchor_sample) / d_rate_hz;
}

bool stream_clock::stream_is_utc() const
{
    return d_stream_origin_s && is_utc(*d_stream_origin_s);
}

void stream_clock::set_rate(uint64_t sample, double rate_hz)
{
    d_anchor_s = stream_s(sample);
    d_anchor_sample = sample;
    d_rate_hz = rate_hz;
    if (d_newest && sample == 0) // The first samples were counted at the wrong rate
        start_host_dating();
}

bool stream_clock::stamp(uint64_t sample, precise_seconds time_s)
{
    const precise_seconds origin_s = time_s - stream_s(sample);
    const precise_seconds jump_s = origin_s - d_stream_origin_s.value_or(origin_s);
    const bool gap =
        std::abs(jump_s) > STAMP_ROUNDINGS * std::max(1 / d_rate_hz, FINEST_STAMP_S);
    // A clock that is set to UTC after counting from zero has lost no time.
    const bool was_set = d_stream_origin_s && is_utc(time_s) != stream_is_utc();
    if (gap && jump_s > 0 && !was_set)
        d_anchor_s += jump_s;
    d_stream_origin_s = time_s - stream_s(sample);
    return gap;
}

void stream_clock::start_host_dating()
{
    const auto& [sample, time] = *d_newest;
    d_lag = lag_meter();
    d_lag.measure_s(stream_s(sample), time.steady_s);
    d_delay_s = d_lag.least_delay_s();
    d_steady_to_utc_s = time.utc_s - time.steady_s;
}

bool stream_clock::observe_host(uint64_t sample, const host_time& now)
{
    const bool is_first = !d_newest;
    d_newest = {sample, now};
    if (is_first)
        start_host_dating();
    const unsigned losses = d_lag.losses();
    d_lag.measure_s(stream_s(sample), now.steady_s);
    d_lag.write_off_lasting_backlog();
    // A stream that has its own time shows its own gaps, which must not count twice.
    if (d_lag.losses() == losses || d_stream_origin_s)
        return false;
    count_loss();
    return true;
}

void stream_clock::take_reported_loss()
{
    if (!d_newest || d_stream_origin_s)
        return;
    d_lag.write_off_backlog();
    count_loss();
}

void stream_clock::count_loss()
{
    // Where an earlier loss was overrated, the time is still ahead, and moves on by less.
    const double lost_s = std::max<double>(d_lag.least_delay_s() - d_delay_s, 0);
    d_lost_s += lost_s;
    d_delay_s += lost_s;
}

void stream_clock::date(frame_header& header)
{
    const precise_seconds counted_s = stream_s(header.sample_start);
    const precise_seconds passed_s = std::max(counted_s - d_dated_s, 0.0L);
    d_dated_s = counted_s;
    header.elapsed_s = counted_s + d_lost_s;

    precise_seconds origin_s;
    if (stream_is_utc()) {
        header.clock = time_source::stream;
        origin_s = *d_stream_origin_s;
    } else if (d_newest) {
        const host_time& host = d_newest->time;
        d_delay_s = approach(d_delay_s, d_lag.least_delay_s(), passed_s);
        d_steady_to_utc_s =
            approach(d_steady_to_utc_s, host.utc_s - host.steady_s, passed_s);
        header.clock = time_source::host;
        origin_s = d_delay_s + d_steady_to_utc_s;
    } else {
        return;
    }
    header.utc_seconds = origin_s + counted_s;
    header.utc_fraction_s = origin_s - header.utc_seconds + counted_s;
}

} // namespace gr::specsense
