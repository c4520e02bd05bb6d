// SPDX-License-Identifier: GPL-3.0-or-later
// A SoapySDR driver with the faults of real ones. docs/live.md lists its arguments.
#include "air.h"

#include <SoapySDR/Device.hpp>
#include <SoapySDR/Formats.hpp>
#include <SoapySDR/Registry.hpp>

#include <chrono>
#include <cmath>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>

namespace specsense_sim
{
namespace
{

using SoapySDR::Kwargs;
using SoapySDR::Stream;
using steady = std::chrono::steady_clock;

constexpr char DRIVER[] = "specsense_sim";
constexpr double QUEUE_S = 0.8; // What an RTL-SDR's driver holds before it overflows
constexpr double OVERFLOW_LOSS_S = 0.05;

double
number(const Kwargs& args, const std::string& key, double otherwise, double least = 0)
{
    if (!args.count(key))
        return otherwise;
    const auto& text = args.at(key);
    if (text == "true" || text == "false")
        return text == "true";
    char* end;
    const double value = std::strtod(text.c_str(), &end);
    if (text.empty() || *end || !(value >= least && value < 1e12))
        throw std::invalid_argument(key + "=" + text + " is not a number, true or false");
    return value;
}

void sleep_s(double seconds)
{
    std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
}

class device : public SoapySDR::Device
{
public:
    explicit device(const Kwargs& args)
        : d_air(number(args, "seed", 1),
                number(args, "antenna_on", true),
                {number(args, "carrier", 0),
                 number(args, "carrier_dbm", carrier().dbm, -200),
                 number(args, "carrier_after", 0)}),
          d_paced(number(args, "paced", true)), d_has_time(number(args, "time", false)),
          d_overflow_on_tune(number(args, "overflow_on_tune", false)),
          d_transfer(std::max(number(args, "transfer", 8192), 1.0)),
          d_stale_s(number(args, "stale", 0.04)),
          d_overflow_every_s(number(args, "overflow_every", INFINITY)),
          d_stall_s(number(args, "stall_after", INFINITY)),
          d_vanish_s(number(args, "vanish_after", INFINITY)),
          d_hang_s(number(args, "hang_after", INFINITY)),
          d_lock_limit_hz(number(args, "locks_below", INFINITY)),
          d_next_overflow_s(d_overflow_every_s)
    {
    }

    std::string getDriverKey() const override { return DRIVER; }
    std::string getHardwareKey() const override { return DRIVER; }
    size_t getNumChannels(int) const override { return 1; }
    std::vector<std::string> listAntennas(int direction, size_t) const override
    {
        return {direction == SOAPY_SDR_RX ? "RX" : "TX"};
    }
    bool hasHardwareTime(const std::string&) const override { return d_has_time; }
    long long getHardwareTime(const std::string&) const override
    {
        const std::lock_guard lock(d_mutex);
        return std::llround(d_read_s * 1e9);
    }

    std::vector<std::string> listFrequencies(int, size_t) const override
    {
        return {"RF"};
    }
    SoapySDR::RangeList getFrequencyRange(int, size_t, const std::string&) const override
    {
        return {{1e6, 6e9}};
    }
    double getFrequency(int direction, size_t, const std::string&) const override
    {
        const std::lock_guard lock(d_mutex);
        return direction == SOAPY_SDR_RX ? d_set.center_hz : d_transmit_hz;
    }
    void setFrequency(
        int direction, size_t, const std::string&, double hz, const Kwargs&) override
    {
        if (direction == SOAPY_SDR_TX) {
            const std::lock_guard lock(d_mutex);
            d_transmit_hz = hz;
        } else {
            change(&tuning::center_hz, std::min(hz, d_lock_limit_hz));
        }
    }

    SoapySDR::RangeList getSampleRateRange(int, size_t) const override
    {
        return {{250e3, 20e6}};
    }
    double getSampleRate(int, size_t) const override { return setting(&tuning::rate_hz); }
    void setSampleRate(int, size_t, double hz) override { change(&tuning::rate_hz, hz); }

    std::vector<std::string> listGains(int, size_t) const override { return {"TUNER"}; }
    SoapySDR::Range getGainRange(int, size_t, const std::string&) const override
    {
        return {0, 50};
    }
    double getGain(int, size_t, const std::string&) const override
    {
        return setting(&tuning::gain_db);
    }
    void setGain(int, size_t, const std::string&, double db) override
    {
        change(&tuning::gain_db, db);
    }

    std::vector<std::string> getStreamFormats(int, size_t) const override
    {
        return {SOAPY_SDR_CF32};
    }
    Stream* setupStream(int,
                        const std::string& format,
                        const std::vector<size_t>&,
                        const Kwargs&) override
    {
        if (format != SOAPY_SDR_CF32)
            throw std::invalid_argument("the simulated radio gives complex floats only");
        return reinterpret_cast<Stream*>(this);
    }
    size_t getStreamMTU(Stream*) const override { return d_transfer; }

    int activateStream(Stream*, int, long long, size_t) override
    {
        const std::lock_guard lock(d_mutex);
        d_started = steady::now();
        d_air.start_stream(std::chrono::duration<double>(d_started - d_opened).count());
        d_read_s = d_delivered_s = 0;
        d_pending = {{0, d_set}};
        d_overflowed = false;
        return 0;
    }
    int deactivateStream(Stream*, int, long long) override { return 0; }

    int
    writeStream(Stream*, const void* const*, size_t count, int&, long long, long) override
    {
        sleep_s(d_paced ? count / setting(&tuning::rate_hz) : 0);
        return count;
    }

    int readStream(Stream*,
                   void* const* buffers,
                   size_t count,
                   int& flags,
                   long long& time_ns,
                   long timeout_us) override
    {
        while (d_read_s >= d_hang_s)
            sleep_s(1);
        if (d_read_s >= std::min(d_stall_s, d_vanish_s)) {
            sleep_s(std::min(timeout_us * 1e-6, 0.1));
            return d_read_s >= d_vanish_s ? SOAPY_SDR_STREAM_ERROR : SOAPY_SDR_TIMEOUT;
        }
        // Samples reach the host in whole transfers.
        if ((d_delivered_s - d_read_s) * d_heard.rate_hz < 0.5)
            d_delivered_s = d_read_s + d_transfer / setting(&tuning::rate_hz);
        sleep_s(d_paced ? d_delivered_s - captured_s() : 0);

        const std::lock_guard lock(d_mutex);
        if (lose_samples())
            return SOAPY_SDR_OVERFLOW;
        for (; !d_pending.empty() && d_pending[0].first <= d_read_s;
             d_pending.pop_front())
            d_air.tune(d_heard = d_pending[0].second);
        const double end_s =
            std::min(d_delivered_s, d_pending.empty() ? INFINITY : d_pending[0].first);
        count = std::min<double>(
            count, std::max(1.0, std::round((end_s - d_read_s) * d_heard.rate_hz)));
        d_air.receive(static_cast<std::complex<float>*>(buffers[0]), count, d_read_s);
        flags = d_has_time ? SOAPY_SDR_HAS_TIME : 0;
        time_ns = std::llround(d_read_s * 1e9);
        d_read_s += count / d_heard.rate_hz;
        return count;
    }

private:
    double captured_s() const
    {
        return d_paced ? std::chrono::duration<double>(steady::now() - d_started).count()
                       : d_read_s;
    }

    double setting(double tuning::*field) const
    {
        const std::lock_guard lock(d_mutex);
        return d_set.*field;
    }

    //! Nothing is flushed: what is queued, and a little more, keeps the old tuning.
    void change(double tuning::*field, double value)
    {
        const std::lock_guard lock(d_mutex);
        d_set.*field = value;
        d_pending.push_back({captured_s() + d_stale_s, d_set});
        d_overflowed = d_overflow_on_tune;
    }

    bool lose_samples()
    {
        if (captured_s() - d_delivered_s > QUEUE_S) {
            d_read_s = captured_s();
            return true;
        }
        if (d_read_s >= d_next_overflow_s) {
            d_read_s += OVERFLOW_LOSS_S;
            d_next_overflow_s = d_read_s + std::max(d_overflow_every_s, 1e-3);
            return true;
        }
        return std::exchange(d_overflowed, false);
    }

    air d_air;
    const bool d_paced, d_has_time, d_overflow_on_tune;
    const size_t d_transfer;
    const double d_stale_s, d_overflow_every_s, d_stall_s, d_vanish_s, d_hang_s;
    const double d_lock_limit_hz;
    mutable std::mutex d_mutex;
    tuning d_set, d_heard;
    std::deque<std::pair<double, tuning>> d_pending; //!< With the time that each starts
    const steady::time_point d_opened = steady::now();
    steady::time_point d_started;
    double d_read_s = 0, d_delivered_s = 0, d_next_overflow_s, d_transmit_hz = 0;
    bool d_overflowed = false;
};

//! Found only by name, so that no program takes it for the radio that is plugged in.
SoapySDR::KwargsList find(const Kwargs& args)
{
    if (!args.count("driver") || args.at("driver") != DRIVER)
        return {};
    // SoapySDR hands out one device for equal results, so they carry the arguments.
    Kwargs found = args;
    found["label"] = "Simulated radio";
    return {found};
}

SoapySDR::Device* make(const Kwargs& args) { return new device(args); }

const SoapySDR::Registry registry(DRIVER, &find, &make, SOAPY_SDR_ABI_VERSION);

} // namespace
} // namespace specsense_sim
