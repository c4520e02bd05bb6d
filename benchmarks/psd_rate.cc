// SPDX-License-Identifier: GPL-3.0-or-later
// Prints the samples a second of the psd block's estimator, and of FFTW alone.
#include <fftw3.h>
#include <gnuradio/specsense/welch.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <random>

int main()
{
    constexpr int SIZE = 1024, FFTS = 64, FRAMES = 500;
    std::vector<float> frame(2 * SIZE * FFTS), density(SIZE);
    std::generate(frame.begin(), frame.end(), [engine = std::mt19937()]() mutable {
        return std::normal_distribution<float>(0, 0.1f)(engine);
    });
    gr::specsense::welch estimator(SIZE, "hann", 0);
    auto *in = fftwf_alloc_complex(SIZE), *out = fftwf_alloc_complex(SIZE);
    const auto plan = fftwf_plan_dft_1d(SIZE, in, out, FFTW_FORWARD, FFTW_MEASURE);
    std::copy_n(frame.data(), 2 * SIZE, &in[0][0]);

    const auto rate = [](auto work) {
        const auto start = std::chrono::steady_clock::now();
        for (int f = 0; f < FRAMES; f++)
            work();
        const std::chrono::duration<double> time =
            std::chrono::steady_clock::now() - start;
        return double(FRAMES) * FFTS * SIZE / time.count();
    };
    double own = 0, bare = 0;
    for (int repeat = 0; repeat < 15; repeat++) {
        own = std::max(own, rate([&] {
                           gr::specsense::frame_header header;
                           estimator.start_frame(FFTS);
                           estimator.feed(frame.data(), SIZE * FFTS);
                           estimator.finish(1, density.data(), nullptr, header);
                       }));
        bare = std::max(bare, rate([&] {
                            for (int i = 0; i < FFTS; i++)
                                fftwf_execute(plan);
                        }));
    }
    std::printf("%g %g\n", own, bare);
}
