// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "spectrum/fft_plan.h"

#include <complex>
#include <random>
#include <vector>

namespace specsense_sim
{

struct tuning {
    double center_hz = 100e6;
    double rate_hz = 2.4e6;
    double gain_db = 30;
};

//! A signal generator at the radio's input.
struct carrier {
    double hz = 0; //!< 0 for none
    double dbm = -80;
    double after_s = 0; //!< From the opening of the radio until it comes on
};

//! The stations, as a receiver with noise, roll-off, a DC offset and a limit hears them.
class air
{
public:
    air(unsigned seed, bool antenna, carrier generator);

    void tune(const tuning& settings);
    //! A stream counts its time from zero, so long after the radio was opened.
    void start_stream(double opened_for_s) { d_stream_start_s = opened_for_s; }
    void receive(std::complex<float>* samples, size_t count, double time_s);

private:
    void shape_spectrum(uint64_t on_air);
    void tune_carrier();
    void next_block(double time_s);

    const bool d_antenna;
    const carrier d_generator;
    std::complex<double> d_carrier,
        d_carrier_step; //!< Its next sample, and its turn in one
    std::mt19937 d_random;
    gr::specsense::fft_plan d_fft;
    std::vector<std::complex<float>> d_gaussian, d_block, d_tail;
    std::vector<float> d_window, d_amplitude;
    tuning d_tuning;
    uint64_t d_on_air = 0; //!< One bit for each station
    size_t d_used = 0;
    double d_stream_start_s = 0;
};

} // namespace specsense_sim
