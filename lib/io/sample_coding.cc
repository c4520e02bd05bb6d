// SPDX-License-Identifier: GPL-3.0-or-later
#include "io/sample_coding.h"

#include <algorithm>
#include <cstring>

namespace gr::specsense
{
namespace
{

template <int BYTES>
float decode_value(const char* raw, char kind, bool big_endian)
{
    uint64_t bits = 0;
    for (int b = 0; b < BYTES; b++)
        bits |= uint64_t(uint8_t(raw[b])) << 8 * (big_endian ? BYTES - 1 - b : b);
    if (kind == 'f') {
        std::conditional_t<BYTES == 8, uint64_t, uint32_t> word = bits;
        std::conditional_t<BYTES == 8, double, float> value;
        std::memcpy(&value, &word, sizeof value);
        return value;
    }
    constexpr uint64_t half = uint64_t(1) << (8 * BYTES - 1);
    // Unsigned codes have their zero between the two middle ones.
    const double value =
        kind == 'u' ? int64_t(bits - half) + 0.5 : double(int64_t((bits ^ half) - half));
    return value * (1.0 / half);
}

template <int BYTES>
void decode(const sample_layout& layout, const char* raw, size_t count, float* out)
{
    const float scale = layout.scale;
    raw += 2 * BYTES * layout.channel;
    for (size_t i = 0; i < count; i++, raw += 2 * BYTES * layout.channels) {
        out[2 * i] = scale * decode_value<BYTES>(raw, layout.kind, layout.big_endian);
        out[2 * i + 1] =
            scale * decode_value<BYTES>(raw + BYTES, layout.kind, layout.big_endian);
    }
}

template <int BYTES>
void swap_values(char* samples, size_t count)
{
    for (size_t i = 0; i < count; i++, samples += 2 * BYTES)
        std::swap_ranges(samples, samples + BYTES, samples + BYTES);
}

//! Makes the width a constant, so that the loop for each is compiled on its own.
template <typename Action>
void with_width(int value_bytes, Action action)
{
    switch (value_bytes) {
    case 1:
        return action(std::integral_constant<int, 1>());
    case 2:
        return action(std::integral_constant<int, 2>());
    case 3:
        return action(std::integral_constant<int, 3>());
    case 4:
        return action(std::integral_constant<int, 4>());
    default:
        return action(std::integral_constant<int, 8>());
    }
}

} // namespace

void decode_samples(const sample_layout& layout,
                    const char* raw,
                    size_t count,
                    float* out)
{
    with_width(layout.value_bytes,
               [&](auto width) { decode<width()>(layout, raw, count, out); });
}

void swap_i_and_q(char* samples, size_t count, int value_bytes)
{
    with_width(value_bytes, [&](auto width) { swap_values<width()>(samples, count); });
}

} // namespace gr::specsense
