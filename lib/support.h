// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/block.h>
#include <gnuradio/logger.h>

#include <algorithm>
#include <stdexcept>

// Compiles a function for several instruction sets, and picks one when it is loaded.
// GATHERING is for loops that pick every nth value, which GCC's AVX2 code does at half
// the speed of its SSE2 code.
#if !defined(__x86_64__) || !defined(__GLIBC__) || defined(__clang__)
#define VECTORISED
#define GATHERING
#else
#define GATHERING __attribute__((target_clones("avx512f", "default")))
#if __GNUC__ >= 12 // The first that can pick AVX2 together with FMA
#define VECTORISED                                                                       \
    __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define VECTORISED __attribute__((target_clones("avx512f", "avx2", "default")))
#endif
#endif

namespace gr::specsense
{

template <typename... Args>
void require(bool holds, const char* message, const Args&... args)
{
    if (!holds)
        throw std::invalid_argument(
            fmt::vformat(message, fmt::make_format_args(args...)));
}

//! GNU Radio's buffers hold just a few spectra, too few to batch or to ride out a pause.
inline void reserve_frames(gr::block& block, int outputs, int fft_size)
{
    for (int port = 0; port < outputs; port++)
        block.set_min_output_buffer(port, std::clamp((1 << 16) / fft_size, 4, 256));
}

} // namespace gr::specsense
