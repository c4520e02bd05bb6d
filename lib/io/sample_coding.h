// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/specsense/sample_file.h>

namespace gr::specsense
{

//! Turns the layout's channel of `count` stored samples into I and Q, full scale at 1.
void decode_samples(const sample_layout& layout,
                    const char* raw,
                    size_t count,
                    float* out);

//! Exchanges I and Q in place. That gives j·conj(x), whose spectrum is x's turned round.
void swap_i_and_q(char* samples, size_t count, int value_bytes);

} // namespace gr::specsense
