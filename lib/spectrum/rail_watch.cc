// SPDX-License-Identifier: GPL-3.0-or-later
#include "rail_watch.h"
#include "support.h"

namespace gr::specsense
{
namespace
{

// With a share p of the values clipped, the products hold under 0.37 p^1.5 of the rails'
// power. Those of hard-limited noise hold 1 - 2 / pi of it, and at p = 1% they hold 2e-4.
constexpr double DISTORTION_SHARE = 0.37;
// The last two codes of an 8-bit converter, whose scale programs disagree on.
constexpr double FULL_SCALE_TOLERANCE = 0.02;
// Away from full scale, a smaller pile may be chance, and its products are 50 dB down.
constexpr double LEAST_PILE = 16, LEAST_PILE_SHARE = 1e-3;
// "Just inside" is down to this share of the level: two codes of a 5-bit converter.
constexpr float NEAR_SHARE = 0.85f;
// A sinusoid has 18% of its values just inside each peak, and noise has 4% at most.
constexpr double CROWDED_SHARE = 0.06;
// The pile over that of the next code. A sinusoid's share within d of its peak grows as
// sqrt(d), which gives up to 1 / (sqrt(2) - 1) = 2.4, or 5 if it has only a few phases.
// Noise gives under 1, and 12 or more once it clips in 8 bits.
constexpr double SINUSOID_RATIO = 5, NOISE_RATIO = 3;
// Rounding to 8 bits moves a sample's envelope and the rail apart by up to 1.2 codes.
constexpr double ENVELOPE_TOLERANCE = 0.0125;
// A phasor that turns has half of its power in I, and half in Q.
constexpr double LEAST_AXIS_SHARE = 0.4;
// With a pile this large, the ratio is known to a third or so.
constexpr uint64_t PLAIN_PILE = 64;

VECTORISED int count_equal(const float* values, int count, float wanted)
{
    int found = 0;
    for (int i = 0; i < count; i++)
        found += values[i] == wanted;
    return found;
}

struct inside_census {
    int near;
    float next_level;
};

VECTORISED inside_census look_inside(const float* values,
                                     int count,
                                     float sign,
                                     float level)
{
    int near = 0;
    float next = -INFINITY;
#pragma omp simd reduction(+ : near) reduction(max : next)
    for (int i = 0; i < count; i++) {
        const float value = sign * values[i];
        const float inside = value < level ? value : -INFINITY;
        near += inside > NEAR_SHARE * level;
        next = inside > next ? inside : next;
    }
    return {near, next};
}

struct power_census {
    float peak, i_energy, q_energy;
};

VECTORISED power_census measure_power(const float* values, int samples)
{
    float peak = 0, i_energy = 0, q_energy = 0;
#pragma omp simd reduction(max : peak) reduction(+ : i_energy, q_energy)
    for (int n = 0; n < samples; n++) {
        const float i = values[2 * n] * values[2 * n];
        const float q = values[2 * n + 1] * values[2 * n + 1];
        i_energy += i;
        q_energy += q;
        peak = i + q > peak ? i + q : peak;
    }
    return {peak, i_energy, q_energy};
}

bool is_full_scale(double level) { return std::abs(level - 1) < FULL_SCALE_TOLERANCE; }

//! An extreme that one value alone has reached is no pile.
double piled(uint64_t count) { return count > 1 ? count : 0; }

} // namespace

bool rail_watch::rail::plainly_clips() const
{
    return examined_pile >= PLAIN_PILE &&
           examined_pile > 2 * SINUSOID_RATIO * next_pile && near > next_pile &&
           std::sqrt(peak_power) > (1 + 2 * ENVELOPE_TOLERANCE) * level;
}

void rail_watch::rail::add(const float* values, int count, float sign, float extreme)
{
    if (!(extreme >= level))
        return;
    if (extreme > level)
        *this = {extreme};
    const int found = count_equal(values, count, sign * level);
    pile += found;
    if (pile < 2 || !found || plainly_clips())
        return;

    const auto inside = look_inside(values, count, sign, level);
    if (inside.next_level > next_level) {
        next_level = inside.next_level;
        next_pile = 0;
    }
    next_pile += count_equal(values, count, sign * next_level);
    near += inside.near;
    examined += count;
    examined_pile += found;
    if (!near && !is_full_scale(level))
        return; // Coarse codes, which are no clipping whatever their power
    const auto power = measure_power(values, count / 2);
    peak_power = std::max(peak_power, power.peak);
    i_energy += power.i_energy;
    q_energy += power.q_energy;
}

void rail_watch::add(const float* values, int count, float low, float high)
{
    d_low.add(values, count, -1, -low);
    d_high.add(values, count, 1, high);
}

bool rail_watch::is_clipping(double values) const
{
    const double level = std::max(d_low.level, d_high.level);
    const double examined = d_low.examined + d_high.examined;

    // I and Q clip at the sides of a square. A phasor that turns within the circle inside
    // it has not reached them.
    const double envelope = std::sqrt(std::max(d_low.peak_power, d_high.peak_power));
    const bool within_circle = envelope <= (1 + ENVELOPE_TOLERANCE) * level;
    const double weaker_axis =
        std::min(d_low.i_energy + d_high.i_energy, d_low.q_energy + d_high.q_energy);
    if (within_circle && weaker_axis > LEAST_AXIS_SHARE * level * level * examined / 2)
        return false;

    const double pile = d_low.examined_pile + d_high.examined_pile;
    const double next_pile = d_low.next_pile + d_high.next_pile;
    const double near = d_low.near + d_high.near;
    const bool crowded = std::max(near, next_pile) > CROWDED_SHARE * examined;
    const bool like_a_sinusoid = crowded && pile <= SINUSOID_RATIO * next_pile;
    // At full scale any pile is clipping, but for that of a sinusoid which just fits.
    if (is_full_scale(level))
        return !like_a_sinusoid || envelope > 1 + ENVELOPE_TOLERANCE;

    // A keyed carrier with little noise has a code or two there. One that clips has more.
    const bool spread = d_low.near > d_low.next_pile || d_high.near > d_high.next_pile;
    const bool large = piled(d_low.pile) + piled(d_high.pile) >=
                       std::max(LEAST_PILE, LEAST_PILE_SHARE * values);
    return large && spread && !like_a_sinusoid && pile > NOISE_RATIO * next_pile;
}

void rail_watch::report(double values, frame_header& header) const
{
    const double share = (piled(d_low.pile) + piled(d_high.pile)) / values;
    if (!share || !is_clipping(values))
        return;
    const double level = std::max(d_low.level, d_high.level);
    header.clipped_fraction = share;
    header.distortion_power = DISTORTION_SHARE * std::pow(share, 1.5) * 2 * level * level;
}

} // namespace gr::specsense
