// SPDX-License-Identifier: GPL-3.0-or-later
#include "air.h"

#include <algorithm>
#include <cmath>

namespace specsense_sim
{
namespace
{

constexpr int SIZE = 8192, HOP = SIZE / 2, GAUSSIAN_VALUES = 1 << 17;
constexpr double NOISE_DB_PER_HZ = -138; // Of full scale, at a gain of 0 dB
constexpr double CONVERTER_NOISE = 0.02; // Added after the filter, over the floor
// At a gain of 0 dB. The noise is then -168 dBm/Hz, for a noise figure of 6 dB.
constexpr double DBFS_AT_0_DBM = 30;
const std::complex<float> DC_OFFSET(0.006f, -0.004f);

struct station {
    double center_hz, width_hz;
    double snr_db;   //!< At its centre
    double droop_db; //!< From its centre to its edges
    double period_s = 1, duty = 1;
};

// docs/live.md lists these.
const station STATIONS[] = {
    // FM broadcast
    {88.5e6, 150e3, 24, 10},
    {91.1e6, 150e3, 18, 10},
    {94.9e6, 150e3, 30, 10},
    {97.3e6, 150e3, 20, 10},
    {99.5e6, 150e3, 26, 10},
    {100.7e6, 150e3, 19, 10},
    {104.3e6, 150e3, 22, 10},
    {107.7e6, 150e3, 25, 10},
    // Short-range devices
    {433.42e6, 60e3, 22, 6, 0.7, 0.1},
    {433.92e6, 100e3, 25, 6, 1.0, 0.25},
    {434.52e6, 100e3, 18, 6, 1.9, 0.6},
    // Television
    {482e6, 7.61e6, 20, 0},
    {498e6, 7.61e6, 12, 0},
    {506e6, 7.61e6, 25, 0},
    {522e6, 7.61e6, 15, 0},
    // Wi-Fi
    {2437e6, 16.6e6, 20, 0, 0.3, 0.4},
};

double linear(double db) { return std::pow(10, db / 10); }

double tuner_ripple_db(double center_hz) { return 1.5 * std::sin(center_hz / 40e6); }

//! At a share of the rate from the centre. About 7 dB down at the edges, as on an
//! RTL-SDR.
double filter_response(double share)
{
    return 1 / (1 + std::pow(std::abs(share) / 0.455, 16));
}

uint64_t stations_on_air(double time_s)
{
    uint64_t bits = 0;
    for (size_t s = 0; s < std::size(STATIONS); s++) {
        const double phase = std::fmod(time_s / STATIONS[s].period_s, 1);
        bits |= uint64_t(phase >= 1 - STATIONS[s].duty) << s;
    }
    return bits;
}

} // namespace

air::air(unsigned seed, bool antenna, carrier generator)
    : d_antenna(antenna), d_generator(generator), d_random(seed),
      d_fft(SIZE, gr::specsense::fft_plan::inverse), d_gaussian(GAUSSIAN_VALUES + SIZE),
      d_block(HOP), d_tail(HOP), d_window(SIZE), d_amplitude(SIZE)
{
    std::normal_distribution<float> normal(0, std::sqrt(0.5f));
    for (auto& value : d_gaussian)
        value = {normal(d_random), normal(d_random)};
    // Its squares sum to one at half overlap, so the power is steady.
    for (int n = 0; n < SIZE; n++)
        d_window[n] = std::sin(M_PI / 2 * std::pow(std::sin(M_PI * (n + 0.5) / SIZE), 2));
    tune({});
}

void air::tune(const tuning& settings)
{
    d_tuning = settings;
    shape_spectrum(d_on_air);
    tune_carrier();
    next_block(-1); // Replaces the old tuning's tail
    d_used = HOP;
}

void air::shape_spectrum(uint64_t on_air)
{
    d_on_air = on_air;
    const double bin_hz = d_tuning.rate_hz / SIZE;
    const double floor =
        linear(NOISE_DB_PER_HZ + d_tuning.gain_db + tuner_ripple_db(d_tuning.center_hz)) *
        bin_hz;
    for (int k = 0; k < SIZE; k++) {
        const int bin = k < HOP ? k : k - SIZE;
        const double hz = d_tuning.center_hz + bin * bin_hz;
        double power = 1;
        for (size_t s = 0; s < std::size(STATIONS); s++) {
            const auto& each = STATIONS[s];
            const double offset = std::abs(hz - each.center_hz) / (each.width_hz / 2);
            if (offset < 1 && (on_air >> s & 1))
                power += linear(each.snr_db - each.droop_db * offset * offset);
        }
        const double response = filter_response(double(bin) / SIZE);
        d_amplitude[k] = std::sqrt(floor * (power * response + CONVERTER_NOISE));
    }
}

void air::tune_carrier()
{
    const double share = (d_generator.hz - d_tuning.center_hz) / d_tuning.rate_hz;
    const double level_db = d_generator.dbm + DBFS_AT_0_DBM + d_tuning.gain_db +
                            tuner_ripple_db(d_tuning.center_hz);
    const bool is_heard = d_generator.hz && std::abs(share) < 0.5;
    d_carrier = is_heard ? std::sqrt(linear(level_db) * filter_response(share)) : 0;
    d_carrier_step = std::polar(1.0, 2 * M_PI * share);
}

void air::next_block(double time_s)
{
    if (d_antenna && time_s >= 0 && stations_on_air(time_s) != d_on_air)
        shape_spectrum(stations_on_air(time_s));
    const auto* gaussian = &d_gaussian[d_random() % GAUSSIAN_VALUES];
    auto* spectrum = d_fft.input();
    for (int k = 0; k < SIZE; k++)
        spectrum[k] = gaussian[k] * d_amplitude[k];
    d_fft.execute();
    const auto* wave = d_fft.output();
    if (d_carrier != 0.0 &&
        d_stream_start_s + std::max(time_s, 0.0) >= d_generator.after_s)
        for (int n = 0; n < HOP; n++, d_carrier *= d_carrier_step)
            d_tail[n] += std::complex<float>(d_carrier);
    for (int n = 0; n < HOP; n++) {
        const auto value = d_tail[n] + wave[n] * d_window[n] + DC_OFFSET;
        d_block[n] = {std::clamp(value.real(), -1.0f, 1.0f),
                      std::clamp(value.imag(), -1.0f, 1.0f)};
        d_tail[n] = wave[HOP + n] * d_window[HOP + n];
    }
    d_used = 0;
}

void air::receive(std::complex<float>* samples, size_t count, double time_s)
{
    for (size_t done = 0; done < count;) {
        if (d_used == HOP)
            next_block(time_s + done / d_tuning.rate_hz);
        const size_t taken = std::min(count - done, HOP - d_used);
        std::copy_n(&d_block[d_used], taken, samples + done);
        d_used += taken;
        done += taken;
    }
}

} // namespace specsense_sim
