// SPDX-License-Identifier: GPL-3.0-or-later
#include "io/sample_coding.h"
#include "support.h"

#include <algorithm>
#include <cstring>

namespace gr::specsense
{
namespace
{

//! With the value's first bit at the top of the word, whatever its width.
template <int BYTES, bool BIG_ENDIAN_BYTES>
inline auto load_word(const char* raw)
{
    using word = std::conditional_t<BYTES == 8, uint64_t, uint32_t>;
    word bits = 0;
    for (int b = 0; b < BYTES; b++)
        bits |= word(uint8_t(raw[b])) << 8 * (BIG_ENDIAN_BYTES ? BYTES - 1 - b : b);
    return word(bits << 8 * (sizeof(word) - BYTES));
}

//! Floats, or else integers. Unsigned codes have their zero between the two middle ones.
template <int BYTES, bool BIG_ENDIAN_BYTES, bool FLOATS>
VECTORISED void decode_values(const char* __restrict raw,
                              float* __restrict out,
                              size_t count,
                              bool is_unsigned,
                              float scale)
{
    using word = decltype(load_word<BYTES, BIG_ENDIAN_BYTES>(raw));
    using real = std::conditional_t<BYTES == 8, double, float>;
    constexpr word HALF = word(1) << (8 * sizeof(word) - 1);
    constexpr real HALF_CODE = real(word(1) << 8 * (sizeof(word) - BYTES)) / 2;
    const word flip = is_unsigned ? HALF : 0;
    const real offset = is_unsigned ? HALF_CODE : 0;
    for (size_t i = 0; i < count; i++) {
        const word bits = load_word<BYTES, BIG_ENDIAN_BYTES>(raw + BYTES * i);
        real value;
        if constexpr (FLOATS)
            std::memcpy(&value, &bits, sizeof value);
        else
            value =
                (real(std::make_signed_t<word>(bits ^ flip)) + offset) * (real(1) / HALF);
        out[i] = scale * float(value);
    }
}

template <int BYTES>
void decode(const sample_layout& layout, const char* raw, size_t count, float* out)
{
    const bool floats = layout.kind == 'f', big = layout.big_endian;
    const auto values = floats ? big ? decode_values<BYTES, true, true>
                                     : decode_values<BYTES, false, true>
                        : big ? decode_values<BYTES, true, false>
                               : decode_values<BYTES, false, false>;
    constexpr size_t SAMPLE_BYTES = 2 * BYTES;
    std::vector<char> channel(layout.channels > 1 ? SAMPLE_BYTES * count : 0);
    for (size_t i = 0; i < channel.size(); i += SAMPLE_BYTES)
        std::memcpy(&channel[i],
                    raw + i * layout.channels + SAMPLE_BYTES * layout.channel,
                    SAMPLE_BYTES);
    values(channel.empty() ? raw : channel.data(),
           out,
           2 * count,
           layout.kind == 'u',
           layout.scale);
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
