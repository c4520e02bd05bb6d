#include "receiver.h"
#include "scenario.h"

#include <chrono>
#include <cmath>

namespace standin
{
namespace
{

constexpr double LOCK_S = 0.003; // The old tuning is heard for this long after a retune
constexpr float CONVERTER_NOISE = 0.1; // 20 dB under the noise at the usual gain
constexpr std::complex<float> DC_OFFSET(0.1, 0.05);

double now_s()
{
    const auto now = std::chrono::steady_clock::now().time_since_epoch();
    return std::chrono::duration<double>(now).count();
}

void wait_until(double time_s)
{
    std::this_thread::sleep_for(std::chrono::duration<double>(time_s - now_s()));
}

//! A steep filter, like an SDRplay's. Its width is at 3 dB.
filter hidden_filter(double width_hz)
{
    return {width_hz, {{0, 0}, {0.43, 0.3}, {0.5, 3}, {0.63, 25}, {0.8, 50}, {1.14, 80}}};
}

} // namespace

void receiver::set_rate(double rate_hz, const filter& response)
{
    const double hidden_hz = asked().hidden_filter_hz;
    auto made =
        std::make_unique<air>(rate_hz, hidden_hz ? hidden_filter(hidden_hz) : response);
    const std::lock_guard lock(d_mutex);
    d_air = std::move(made);
    d_rate_hz = rate_hz;
}

void receiver::set_gain(double extra_db) { d_amplitude = std::pow(10, extra_db / 20); }

bool receiver::tune(double center_hz, double correction_ppm)
{
    const auto& failing = asked().failing_tunes;
    const int number = ++d_tunes;
    if (unplugged() || std::count(failing.begin(), failing.end(), number)) {
        note("failed_tune_hz", center_hz);
        return false;
    }
    note("tune_hz", center_hz);
    wait_until(now_s() + d_tune_s);
    const double error = (1e6 + asked().crystal_ppm) / (1e6 + correction_ppm);
    const std::lock_guard lock(d_mutex);
    d_tunings.push_back({now_s() + LOCK_S, center_hz * error});
    return true;
}

bool receiver::unplugged() const
{
    return d_first_sample_s && now_s() - d_first_sample_s > asked().unplug_s;
}

void receiver::capture(double start_s, int64_t position, samples& out)
{
    const std::lock_guard lock(d_mutex);
    std::fill(out.begin(), out.end(), DC_OFFSET);
    d_air->add_white(CONVERTER_NOISE, out.data(), out.size());
    for (size_t done = 0; done < out.size();) {
        const double next_s = d_tunings.size() > 1 ? d_tunings[1].from_s : INFINITY;
        const size_t end =
            std::clamp<double>((next_s - start_s) * d_rate_hz, done, out.size());
        if (end > done) {
            const double center_hz = d_tunings.front().center_hz;
            const double step_db = center_hz > asked().step_hz ? asked().step_db : 0;
            d_air->add_noise(
                d_amplitude * std::pow(10, step_db / 20), &out[done], end - done);
            d_air->add_stations(
                d_amplitude, center_hz, position + done, &out[done], end - done);
        }
        if (end < out.size())
            d_tunings.pop_front();
        done = end;
    }
}

void receiver::stream(size_t transfer_samples, const sink& give)
{
    samples transfer(transfer_samples);
    double start_s = now_s();
    if (!d_first_sample_s)
        d_first_sample_s = start_s;
    for (int64_t position = 0; streaming(); position += transfer_samples) {
        const double end_s = start_s + transfer_samples / d_rate_hz;
        // A retune that ends later than this is not heard before the transfer's end, so
        // the samples can be made now, and still arrive on time.
        wait_until(end_s - LOCK_S);
        capture(start_s, position, transfer);
        wait_until(end_s);
        give(transfer);
        start_s = end_s;
    }
}

void receiver::start(size_t transfer_samples, sink give)
{
    stop();
    reset();
    d_thread = std::thread([=] { stream(transfer_samples, give); });
}

void receiver::stop()
{
    cancel();
    if (d_thread.joinable())
        d_thread.join();
}

samples receiver::read(size_t count)
{
    samples transfer(count);
    const double start_s = now_s();
    capture(start_s, start_s * d_rate_hz, transfer);
    wait_until(start_s + count / d_rate_hz);
    return transfer;
}

} // namespace standin
