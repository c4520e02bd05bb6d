// SPDX-License-Identifier: GPL-3.0-or-later
#include "tags.h"
#include <gnuradio/specsense/stream_follower.h>

#include <algorithm>
#include <utility>

namespace gr::specsense
{
namespace
{

// One USB transfer of an RTL-SDR or a HackRF, which may be under way at a retune. At a
// low rate that would be seconds, so it counts as no more than a few times the settling.
constexpr double TRANSFER_SAMPLES = 1 << 17, TRANSFER_SETTLINGS = 3;
// A radio reads back a tuning a little off the one that it was asked for.
constexpr double SAME_CENTER_BINS = 1.0 / 8, SAME_RATE_SHARE = 1e-9;
constexpr double RESAMPLED_SHARE = 0.01; // No radio rounds a rate by more

} // namespace

stream_follower::stream_follower(const stream_settings& settings)
    : d_settings(settings), d_clock(settings.rate_hz)
{
    d_tuning.rate_hz = settings.rate_hz;
    d_tuning.center_hz = settings.center_hz;
}

void stream_follower::request(const tuning_change& change)
{
    const std::lock_guard lock(d_request_mutex);
    if (change.center_hz)
        d_requested.center_hz = change.center_hz;
    if (change.rate_hz)
        d_requested.rate_hz = change.rate_hz;
    if (change.gain_db)
        d_requested.gain_db = change.gain_db;
}

bool stream_follower::arrive(uint64_t position,
                             uint64_t newest,
                             std::vector<tag_t> tags,
                             const std::optional<host_time>& now)
{
    d_position = position;
    d_newest = newest;
    d_tags = std::move(tags);
    std::stable_sort(d_tags.begin(), d_tags.end(), [](const auto& a, const auto& b) {
        return a.offset < b.offset;
    });
    d_tags_taken = 0;
    while (d_tags_taken < d_tags.size() && next_tag() < d_tags_taken_until)
        d_tags_taken++;

    if (now && d_clock.observe_host(newest, *now))
        mark_gap();
    apply_request();
    return std::exchange(d_broken, false);
}

void stream_follower::start()
{
    if (d_newest)
        mark_gap();
}

bool stream_follower::advance(uint64_t sample)
{
    while (d_tags_taken < d_tags.size() && next_tag() <= sample)
        apply_tags();
    return std::exchange(d_broken, false);
}

uint64_t stream_follower::next_tag() const
{
    return d_tags_taken < d_tags.size() ? d_tags[d_tags_taken].offset : d_newest;
}

frame_header stream_follower::take_frame(uint64_t start, uint64_t count)
{
    advance(start);
    frame_header header = start_frame(start);
    if (advance(start + count - 1))
        header.flags |= CUT_SHORT;
    header.sample_count = count;
    header.center_hz = d_tuning.center_hz;
    header.gain_db = d_tuning.gain_db;
    header.gap_count = d_tuning.gap_count;
    return header;
}

frame_header stream_follower::start_frame(uint64_t sample)
{
    frame_header header = d_tuning;
    header.sample_start = sample;
    header.usable_share = std::min<float>(d_usable_share, d_usable_hz / header.rate_hz);
    if (sample < d_settled_at)
        header.flags = SETTLING;
    d_clock.date(header);
    return header;
}

void stream_follower::apply_request()
{
    const std::lock_guard lock(d_request_mutex);
    if (!retune(std::exchange(d_requested, {})) || !d_position)
        return;
    // All that is already queued, tags too, dates from before the change.
    d_stale_until = d_newest;
    const double transfer = std::min(
        TRANSFER_SAMPLES, TRANSFER_SETTLINGS * d_settings.settling_s * d_tuning.rate_hz);
    settle_from(d_newest + d_clock.backlog_s() * d_tuning.rate_hz + transfer);
}

//! Applies all the tags on the next sample that has any, together.
void stream_follower::apply_tags()
{
    d_position = next_tag();
    d_tags_taken_until = d_position + 1;
    sample_tags tags;
    while (d_tags_taken < d_tags.size() && next_tag() == d_position)
        tags.read(d_tags[d_tags_taken++]);

    if (tags.hop) {
        d_tuning.hop = tags.hop->hop;
        d_tuning.sweep = tags.hop->sweep;
        d_tuning.hop_width_hz = tags.hop->width_hz;
        d_broken = true;
    }

    d_usable_hz = tags.usable_hz.value_or(d_usable_hz);

    tuning_change change = tags.tuning;
    const bool announced = change.center_hz || change.rate_hz;
    if (!d_settings.follow_center || d_position < d_stale_until)
        change.center_hz.reset();
    if (!d_settings.follow_rate || d_position < d_stale_until)
        change.rate_hz.reset();
    warn_if_resampled(change.rate_hz);
    // A tag that comes while settling marks the retune that a setter foretold.
    const bool retuned = retune(change) || (announced && d_position < d_settled_at);
    if (retuned)
        settle_from(d_position);
    if (tags.settling)
        settle_until(*tags.settling ? UINT64_MAX : d_position);

    // A radio repeats its tuning after an overflow. Behind a filter, where tags are not
    // followed, its first ones come late, and are no repeat.
    const bool repeated = announced && d_position && !retuned && !tags.settling &&
                          (d_announced || d_settings.follow_center);
    d_announced |= announced;
    if (tags.time_s) {
        if (d_clock.stamp(d_position, *tags.time_s))
            mark_gap();
    } else if (repeated) {
        mark_gap();
        d_clock.take_reported_loss();
    }
}

//! Tells whether anything changed. Before the first sample, any difference does.
bool stream_follower::retune(const tuning_change& change)
{
    const auto differs = [&](std::optional<double> wanted, double now, double tolerance) {
        return wanted && std::abs(*wanted - now) > (d_position ? tolerance : 0);
    };
    bool changed = false;
    if (differs(change.rate_hz, d_tuning.rate_hz, SAME_RATE_SHARE * d_tuning.rate_hz)) {
        d_tuning.rate_hz = *change.rate_hz;
        d_clock.set_rate(d_position, d_tuning.rate_hz);
        changed = true;
    }
    const double bin_hz = d_tuning.rate_hz / d_settings.resolution_samples;
    if (differs(change.center_hz, d_tuning.center_hz, SAME_CENTER_BINS * bin_hz)) {
        d_tuning.center_hz = *change.center_hz;
        changed = true;
    }
    if (change.gain_db && float(*change.gain_db) != d_tuning.gain_db) {
        d_tuning.gain_db = *change.gain_db;
        changed = true;
    }
    d_broken |= changed;
    return changed;
}

void stream_follower::settle_from(uint64_t sample)
{
    const uint64_t samples = std::llround(d_settings.settling_s * d_tuning.rate_hz);
    if (d_position)
        settle_until(std::max(d_settled_at, sample + samples));
}

void stream_follower::settle_until(uint64_t sample)
{
    d_broken |= (sample > d_position) != (d_settled_at > d_position);
    d_settled_at = sample;
}

void stream_follower::mark_gap()
{
    d_tuning.gap_count++;
    d_broken = true;
}

void stream_follower::warn_if_resampled(std::optional<double> tagged_hz)
{
    const double set_hz = d_tuning.rate_hz;
    if (!d_position && tagged_hz && std::abs(*tagged_hz / set_hz - 1) > RESAMPLED_SHARE)
        d_logger.warn("using the rx_rate tag's {} Hz, not the {} Hz that was set; "
                      "after a resampler, turn follow_tags off",
                      *tagged_hz,
                      set_hz);
}

} // namespace gr::specsense
