// SPDX-License-Identifier: GPL-3.0-or-later
#include "entries.h"
#include "occupancy_pdu.h"
#include "spectrum/rail_watch.h"
#include "support.h"
#include <gnuradio/specsense/channel_frames.h>
#include <gnuradio/specsense/paced_port.h>

#include <utility>

namespace gr::specsense
{
namespace
{

constexpr double STALL_LIMIT_S = 30;
constexpr float LARGEST_SAMPLE = 1e30f; // Beyond this, the filter's sums could overflow

//! Several taps a pass, since storing the sums costs more than adding to them.
VECTORISED void correlate(const float* __restrict in,
                          const std::vector<float>& taps,
                          float* __restrict out,
                          int values)
{
    constexpr size_t PASS_TAPS = 8;
    std::fill_n(out, values, 0.0f);
    size_t first = 0;
    for (; first + PASS_TAPS <= taps.size(); first += PASS_TAPS) {
        float pass[PASS_TAPS]; // A copy, which the compiler can keep in registers
        std::copy_n(&taps[first], PASS_TAPS, pass);
        const float* from = in + 2 * first;
#pragma omp simd
        for (int i = 0; i < values; i++) {
            float sum = out[i];
#pragma GCC unroll 8
            for (size_t t = 0; t < PASS_TAPS; t++)
                sum += pass[t] * from[2 * t + i];
            out[i] = sum;
        }
    }
    for (size_t t = first; t < taps.size(); t++)
        for (int i = 0; i < values; i++)
            out[i] += taps[t] * in[2 * t + i];
}

struct extremes {
    float low, high;
    bool in_range;
};

VECTORISED extremes extremes_of(const float* values, int count)
{
    float low = INFINITY, high = -INFINITY;
    int in_range = 0;
#pragma omp simd reduction(min : low) reduction(max : high) reduction(+ : in_range)
    for (int i = 0; i < count; i++) {
        const float value = values[i];
        low = value < low ? value : low;
        high = value > high ? value : high;
        in_range += std::abs(value) < LARGEST_SAMPLE;
    }
    return {low, high, in_range == count};
}

void inspect(const gr_complex* samples, int count, frame_header& header)
{
    const auto* values = reinterpret_cast<const float*>(samples);
    const auto [low, high, in_range] = extremes_of(values, 2 * count);
    if (!in_range)
        header.flags |= NOT_FINITE;
    else if (std::equal(samples + 1, samples + count, samples))
        header.flags |= DEAD;
    if (header.flags)
        return;
    rail_watch rails;
    rails.add(values, 2 * count, low, high);
    rails.report(2 * count, header);
}

//! Reusing the vectors saves six allocations a frame.
void fill(verdicts& band, const channel_verdict& found)
{
    band.state = {found.state};
    band.reason = {band_reason::unobserved};
    band.probability = {found.probability};
    band.power_db = {found.power_db};
    band.snr_db = {found.snr_db};
    band.airtime = {found.state == UNKNOWN ? NAN : float(found.state == BUSY)};
}

} // namespace

void filter_frame(const gr_complex* frame,
                  const std::vector<float>& taps,
                  gr_complex* window,
                  int window_samples)
{
    correlate(reinterpret_cast<const float*>(frame),
              taps,
              reinterpret_cast<float*>(window),
              2 * window_samples);
}

channel_frames::channel_frames(double bandwidth_hz, int frame_samples, bool live)
    : d_bandwidth_hz(bandwidth_hz), d_frame_samples(frame_samples), d_live(live),
      d_entries(std::make_unique<steady_entries>())
{
    require(frame_samples > 0, "a frame has {} samples: use 1 or more", frame_samples);
}

channel_frames::~channel_frames() = default;

const std::vector<frame_header>& channel_frames::take(stream_follower& stream,
                                                      uint64_t start,
                                                      const gr_complex* samples,
                                                      int frames)
{
    d_headers.resize(frames);
    for (auto& header : d_headers) {
        header = stream.take_frame(start, d_frame_samples);
        header.floor = floor_source::baseline;
        header.hop = -1; // Its one band lies where the radio is tuned, also in a sweep
        header.usable_share = 1;
        inspect(samples, d_frame_samples, header);
        start += d_frame_samples;
        samples += d_frame_samples;
    }
    return d_headers;
}

pmt::pmt_t channel_frames::message_for(const frame_header& header, const verdicts& band)
{
    if (header.center_hz != d_center_hz) {
        d_center_hz = header.center_hz;
        band_bins place{};
        place.band = {
            d_center_hz - d_bandwidth_hz / 2, d_center_hz + d_bandwidth_hz / 2, ""};
        d_entries->tune({place}, header);
    }
    auto entries = d_entries->of(header, d_dropped);
    if (d_unsent_run)
        ADD(entries, "run", d_unsent_run);
    const char* unjudged = band.state[0] == UNKNOWN ? "learning" : nullptr;
    return occupancy_pdu(entries, header, band, unjudged, {});
}

void channel_frames::publish(basic_block& sender,
                             const pmt::pmt_t& port,
                             const std::vector<channel_verdict>& found)
{
    require(found.size() == d_headers.size(), "each frame needs one verdict");
    std::vector<pmt::pmt_t> burst;
    verdicts band;
    for (size_t f = 0; f < found.size(); f++) {
        fill(band, found[f]);
        burst.push_back(message_for(d_headers[f], band));
        // A receiver is woken once for a burst. But what a message says of the run, and
        // of lost frames, depends on the fate of the one before.
        if (!d_live && !d_unsent_run && f + 1 < found.size())
            continue;
        for (const auto& message : std::exchange(burst, {}))
            if (publish_paced(sender, port, message, d_live, STALL_LIMIT_S))
                d_unsent_run = nullptr;
            else
                d_dropped += d_live;
    }
}

} // namespace gr::specsense
