// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/block.h>
#include <gnuradio/logger.h>

#include <algorithm>
#include <stdexcept>

// Compiles a function for several instruction sets, and picks one when it is loaded.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define VECTORISED __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define VECTORISED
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
