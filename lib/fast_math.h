// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

// These inline into the loops that call them, which then vectorise whole. VOLK's
// logarithm would need a pass of its own on either side.
namespace gr::specsense
{

//! Natural logarithm of a positive normal number, to 1e-6.
inline float fast_log(float x)
{
    constexpr int32_t HALF_ROOT_TWO = 0x3f3504f3;
    int32_t bits;
    std::memcpy(&bits, &x, sizeof x);
    const int32_t exponent = (bits - HALF_ROOT_TWO) >> 23;
    bits -= exponent * (1 << 23);
    std::memcpy(&x, &bits, sizeof x);
    const float t = (x - 1) / (x + 1), t2 = t * t;
    return exponent * 0.69314718f +
           t * (2 + t2 * (0.66666667f + t2 * (0.4f + t2 * 0.3f)));
}

//! Natural logarithm to within 0.03, from the bits alone: enough for a geometric mean.
inline float rough_log(float x)
{
    int32_t bits;
    std::memcpy(&bits, &x, sizeof x);
    return bits * (0.69314718f / (1 << 23)) - 88;
}

//! asinh(z / 2): linear within the noise, logarithmic for strong signals.
inline float squash(float z)
{
    const float half = 0.5f * std::abs(z);
    return std::copysign(fast_log(half + std::sqrt(half * half + 1)), z);
}

} // namespace gr::specsense
