// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/specsense/lag_meter.h>

#include <algorithm>

namespace gr::specsense
{
namespace
{

// Nine of an RTL-SDR's transfers, of which at least one is read promptly.
constexpr double WINDOW_S = 0.5;
// More than a USB driver's queue and the flowgraph's buffers hold together.
constexpr double MAX_BACKLOG_S = 2;
// Cheap dongles are off by up to 200 ppm. Twice that makes up for windows with a stall.
constexpr double MAX_DRIFT = 400e-6;
// Prompt reads agree to a time slice of the scheduler. A real backlog stays so steady for
// 2 s only if the reader's speed is within 0.15% of the radio's.
constexpr size_t STEADY_WINDOWS = 4;
constexpr double STEADY_S = 0.003;
// Under an RTL-SDR's transfer of 55 ms, and over the latency that a busy host adds.
constexpr double LEAST_LOSS_S = 0.03;
// No jitter is this large. A reader that is 16% too slow for these 5 s overflows an
// RTL-SDR's queue of 0.8 s.
constexpr double LARGE_BACKLOG_S = 0.25;
constexpr size_t LASTING_WINDOWS = 10;

} // namespace

double lag_meter::measure_s(double stream_s, double host_s, bool keeping_up)
{
    d_delay_s = host_s - stream_s;
    if (host_s >= d_window_start_s + WINDOW_S)
        end_window(host_s);
    d_least_s = std::min(d_least_s, d_delay_s);
    if (keeping_up)
        d_least_in_window_s = std::min(d_least_in_window_s, d_delay_s);
    return std::max(d_delay_s - d_least_s, 0.0);
}

double lag_meter::backlog_s() const
{
    return d_delay_s > d_least_s ? std::min(d_delay_s - d_least_s, MAX_BACKLOG_S) : 0;
}

void lag_meter::end_window(double host_s)
{
    const double excess_s = d_least_in_window_s - d_least_s;
    if (excess_s > 0 && excess_s < LARGE_BACKLOG_S)
        d_least_s += std::min(excess_s, MAX_DRIFT * (host_s - d_window_start_s));

    d_windows_s.push_back(d_least_in_window_s);
    if (d_windows_s.size() > LASTING_WINDOWS)
        d_windows_s.pop_front();
    d_window_start_s = host_s;
    d_least_in_window_s = INFINITY;

    if (d_windows_s.size() < STEADY_WINDOWS)
        return;
    const auto [low, high] =
        std::minmax_element(d_windows_s.end() - STEADY_WINDOWS, d_windows_s.end());
    const double steady_s = std::min(*low, d_delay_s);
    if (*high - *low < STEADY_S && steady_s > d_least_s) {
        const bool lost = steady_s - d_least_s >= LEAST_LOSS_S;
        d_losses += lost;
        if (lost || !d_cautious)
            d_least_s = steady_s;
    }
}

void lag_meter::write_off_lasting_backlog()
{
    if (d_windows_s.size() < LASTING_WINDOWS || backlog_s() <= LARGE_BACKLOG_S)
        return;
    const double lasting_s =
        std::min(d_delay_s, *std::min_element(d_windows_s.begin(), d_windows_s.end()));
    const bool draining = d_windows_s.back() < d_windows_s.front() - LEAST_LOSS_S ||
                          d_delay_s < d_windows_s.back() - LEAST_LOSS_S;
    if (draining || lasting_s - d_least_s <= LARGE_BACKLOG_S)
        return;
    d_least_s = lasting_s;
    d_losses++;
}

} // namespace gr::specsense
