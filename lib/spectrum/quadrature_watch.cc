// SPDX-License-Identifier: GPL-3.0-or-later
#include "quadrature_watch.h"
#include "support.h"

#include <algorithm>
#include <cmath>

namespace gr::specsense
{
namespace
{

// 2,048 samples give a variance to 3%. Lone samples at even steps would alias a tone.
constexpr uint64_t RUNS = 64, RUN_SAMPLES = 32;
// Phase noise alone leaves a received signal more across its line than this: 80 dB down.
constexpr double LEAST_ACROSS_SHARE = 1e-8;
constexpr double FLOAT_ROUNDING_SHARE = 1e-13; // (2^-23)^2, with a margin, of an offset
// One run may be quiet, and its variance is rough. It is IQ if it exceeds this share, and
// this many times any dither.
constexpr double PLAIN_ACROSS_SHARE = 1e-4, PLAIN_DITHER_RATIO = 3;
// In codes squared. Noise that toggles just one of I and Q has less along its line.
constexpr double LEAST_SIGNAL = 25;
constexpr double CODE_TOLERANCE = 0.01; // A float holds a 16-bit code to 0.002

// The variance that each leaves, in codes squared, with a fifth more for chance.
constexpr double ROUNDING = 1.2 / 12, TRIANGULAR_DITHER = 1.2 / 4, ONE_CODE_DITHER = 1.3;

/*!
 * A word length, and the variance across the line that is still no receiver's noise. An
 * 8-bit receiver at low gain is as quiet as dither, so there more is allowed only on the
 * lines where a mono signal lies: I, Q and the diagonals.
 */
struct quantiser {
    double codes; //!< For an amplitude of 1
    double on_any_line, on_mono_line;
    bool quieter_than_receivers;
};

constexpr quantiser QUANTISERS[] = {{1, ROUNDING, TRIANGULAR_DITHER, false},
                                    {127, ROUNDING, TRIANGULAR_DITHER, false},
                                    {128, ROUNDING, TRIANGULAR_DITHER, false},
                                    {32767, TRIANGULAR_DITHER, ONE_CODE_DITHER, true},
                                    {32768, TRIANGULAR_DITHER, ONE_CODE_DITHER, true},
                                    {1 << 23, TRIANGULAR_DITHER, ONE_CODE_DITHER, true}};

//! The coarsest whose codes the values differ by, or null.
VECTORISED const quantiser* quantiser_of(const std::vector<float>& values)
{
    for (const auto& each : QUANTISERS) {
        bool fits = true, moves = false;
        for (size_t i = 2; i < values.size() && fits; i++) {
            const double codes = std::abs(double(values[i]) - values[i % 2]) * each.codes;
            fits = std::abs(codes - std::rint(codes)) < CODE_TOLERANCE;
            moves |= codes > CODE_TOLERANCE;
        }
        if (fits && moves)
            return &each;
    }
    return nullptr;
}

//! Variances about the mean, along the line that fits the samples best and across it.
struct scatter {
    double along, across;
    double across_mono_line;
    double offset_power;

    bool is_a_line(double share) const
    {
        return across <= share * along + FLOAT_ROUNDING_SHARE * offset_power;
    }
};

VECTORISED scatter scatter_of(const std::vector<float>& kept)
{
    const float* values = kept.data();
    const int count = kept.size() / 2;
    double i = 0, q = 0, ii = 0, qq = 0, iq = 0;
#pragma omp simd reduction(+ : i, q, ii, qq, iq)
    for (int n = 0; n < count; n++) {
        // From the first sample, so that a large offset costs no precision.
        const double x = double(values[2 * n]) - values[0];
        const double y = double(values[2 * n + 1]) - values[1];
        i += x;
        q += y;
        ii += x * x;
        qq += y * y;
        iq += x * y;
    }
    i /= count;
    q /= count;
    ii = ii / count - i * i;
    qq = qq / count - q * q;
    iq = iq / count - i * q;
    // The eigenvalues of the covariance of I and Q.
    const double mean = (ii + qq) / 2, radius = std::hypot((ii - qq) / 2, iq);
    i += values[0];
    q += values[1];
    return {mean + radius,
            mean - radius,
            std::min({ii, qq, mean - std::abs(iq)}),
            i * i + q * q};
}

bool is_plainly_iq(const std::vector<float>& run)
{
    const scatter spread = scatter_of(run);
    if (spread.is_a_line(PLAIN_ACROSS_SHARE))
        return false;
    const quantiser* word = quantiser_of(run);
    return !word || spread.across * word->codes * word->codes >
                        PLAIN_DITHER_RATIO * word->on_mono_line;
}

bool lies_on_a_line(const std::vector<float>& values, bool was_real)
{
    const scatter spread = scatter_of(values);
    if (spread.is_a_line(LEAST_ACROSS_SHARE))
        return true;
    // No word length could make a signal of this, so save the search for one.
    if (!was_real && !spread.is_a_line(ONE_CODE_DITHER / LEAST_SIGNAL))
        return false;
    const quantiser* word = quantiser_of(values);
    if (!word)
        return false;
    const double unit = 1 / (word->codes * word->codes);
    const bool only_dither = spread.across <= word->on_any_line * unit ||
                             spread.across_mono_line <= word->on_mono_line * unit;
    // In a pause of the audio, both channels hold dither alone.
    const bool pause = was_real && word->quieter_than_receivers;
    return only_dither && (spread.along >= LEAST_SIGNAL * unit || pause);
}

} // namespace

void quadrature_watch::start_frame(uint64_t samples)
{
    d_kept.clear();
    d_run_spacing = std::max(RUN_SAMPLES, samples / RUNS);
    d_position = 0;
    d_is_iq = false;
}

void quadrature_watch::add(const float* values, int samples)
{
    const uint64_t first = d_position;
    d_position += samples;
    while (!d_is_iq) {
        const uint64_t kept = d_kept.size() / 2, in_run = kept % RUN_SAMPLES;
        const uint64_t next = kept / RUN_SAMPLES * d_run_spacing + in_run;
        if (next >= d_position)
            return;
        const uint64_t count = std::min(RUN_SAMPLES - in_run, d_position - next);
        const float* start = values + 2 * (next - first);
        d_kept.insert(d_kept.end(), start, start + 2 * count);
        if (kept + count == RUN_SAMPLES)
            d_is_iq = is_plainly_iq(d_kept);
    }
}

bool quadrature_watch::frame_is_real()
{
    d_was_real = !d_is_iq && lies_on_a_line(d_kept, d_was_real);
    return d_was_real;
}

} // namespace gr::specsense
