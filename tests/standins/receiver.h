// What the three stand-ins share: a tuner, a gain, and transfers that come in real time.
#pragma once

#include "air.h"

#include <algorithm>
#include <atomic>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

namespace standin
{

class receiver
{
public:
    using sink = std::function<void(samples&)>;

    //! `tune_s` is how long a retune's USB requests take.
    explicit receiver(double tune_s) : d_tune_s(tune_s) {}

    void set_rate(double rate_hz, const filter& response);
    double rate_hz() const { return d_rate_hz; }
    //! Over the gain at which the noise has unit power.
    void set_gain(double extra_db);
    //! False if it failed, and the old tuning stays.
    bool tune(double center_hz, double correction_ppm = 0);

    //! Gives transfers until `cancel`, or until the radio is unplugged.
    void stream(size_t transfer_samples, const sink& give);
    void cancel() { d_cancelled = true; }
    void reset() { d_cancelled = false; }
    //! The same on a thread of its own.
    void start(size_t transfer_samples, sink give);
    void stop();
    bool streaming() const { return !d_cancelled && !unplugged(); }

    //! One transfer that begins now.
    samples read(size_t count);

private:
    struct tuning {
        double from_s, center_hz;
    };

    bool unplugged() const;
    void capture(double start_s, int64_t position, samples& out);

    const double d_tune_s;
    std::mutex d_mutex;
    std::unique_ptr<air> d_air;
    std::deque<tuning> d_tunings{{0, 100e6}}; //!< The one that is heard, and later ones
    std::atomic<double> d_rate_hz{0}, d_amplitude{1}, d_first_sample_s{0};
    std::atomic<int> d_tunes{0};
    std::atomic<bool> d_cancelled{false};
    std::thread d_thread;
};

//! Offset binary, as from an RTL2832U. The noise is 2.5 steps, so that 8 bits add -16 dB
//! to it, and a station of 25 dB that fills the span does not clip.
inline void to_bytes(const samples& in, float zero, uint8_t* out)
{
    const float* parts = reinterpret_cast<const float*>(in.data());
    const size_t count = 2 * in.size();
    for (size_t i = 0; i < count; i++)
        out[i] = std::clamp(static_cast<int>(2.5f * parts[i] + zero + 0.5f), 0, 255);
}

} // namespace standin
