// SPDX-License-Identifier: GPL-3.0-or-later
#include "sample_scaling.h"
#include "support.h"

namespace gr::specsense
{

VECTORISED void scale_values(sample_format format, const char* raw, float* out, int count)
{
    if (format == sample_format::ci16) {
        const auto* in = reinterpret_cast<const int16_t*>(raw);
        for (int i = 0; i < count; i++)
            out[i] = in[i] * (1.0f / 32768);
    } else if (format == sample_format::ci8) {
        const auto* in = reinterpret_cast<const int8_t*>(raw);
        for (int i = 0; i < count; i++)
            out[i] = in[i] * (1.0f / 128);
    } else if (format == sample_format::cf32) {
        std::copy_n(reinterpret_cast<const float*>(raw), count, out);
    } else {
        const auto* in = reinterpret_cast<const uint8_t*>(raw);
        for (int i = 0; i < count; i++)
            out[i] = (in[i] - 127.5f) * (1.0f / 128);
    }
}

} // namespace gr::specsense
