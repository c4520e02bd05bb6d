// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <volk/volk_alloc.hh>

#include <complex>

struct fftwf_plan_s;

namespace gr::specsense
{

/*!
 * One complex FFT, unscaled, with its own buffers.
 *
 * gr::fft throws if it cannot make a lock file in the home folder, which a system service
 * does not have. This keeps FFTW's wisdom where it can, and else measures its plan anew.
 */
class fft_plan
{
public:
    enum direction { forward, inverse };

    fft_plan(int size, direction way);
    fft_plan(const fft_plan&) = delete;
    fft_plan& operator=(const fft_plan&) = delete;
    ~fft_plan();

    std::complex<float>* input() { return d_input.data(); }
    std::complex<float>* output() { return d_output.data(); }
    void execute();

private:
    volk::vector<std::complex<float>> d_input, d_output;
    fftwf_plan_s* d_plan;
};

} // namespace gr::specsense
