// SPDX-License-Identifier: GPL-3.0-or-later
#include "support.h"
#include <gnuradio/fft/window.h>
#include <gnuradio/specsense/welch.h>

#include <cmath>
#include <cstring>
#include <map>
#include <numeric>

namespace gr::specsense
{
namespace
{

// Single precision would lose the last FFTs of a long frame in the sum of the first.
constexpr int FFTS_PER_FLUSH = 256;

std::vector<float> periodic_window(const std::string& name, int size)
{
    static const std::map<std::string, fft::window::win_type> types = {
        {"hann", fft::window::WIN_HANN},
        {"hamming", fft::window::WIN_HAMMING},
        {"blackman", fft::window::WIN_BLACKMAN},
        {"blackmanharris", fft::window::WIN_BLACKMAN_HARRIS},
        {"boxcar", fft::window::WIN_RECTANGULAR}};
    require(types.count(name),
            "unknown window '{}': use hann, hamming, blackman, blackmanharris or boxcar",
            name);
    auto taps = fft::window::build(types.at(name), size + 1);
    taps.pop_back();
    return taps;
}

int hop_for(int size, double overlap)
{
    require(overlap >= 0 && overlap <= 0.95, "the overlap is {}: use 0 to 0.95", overlap);
    return size - static_cast<int>(size * overlap);
}

VECTORISED void convert(sample_format format, const char* raw, float* out, int count)
{
    if (format == sample_format::ci16) {
        const auto* in = reinterpret_cast<const int16_t*>(raw);
        for (int i = 0; i < count; i++)
            out[i] = in[i] * (1.0f / 32768);
    } else if (format == sample_format::ci8) {
        const auto* in = reinterpret_cast<const int8_t*>(raw);
        for (int i = 0; i < count; i++)
            out[i] = in[i] * (1.0f / 128);
    } else {
        const auto* in = reinterpret_cast<const uint8_t*>(raw);
        for (int i = 0; i < count; i++)
            out[i] = (in[i] - 127.5f) * (1.0f / 128);
    }
}

struct extremes {
    float low, high;
};

//! Applies the window, and finds the extremes of the input in the same pass.
VECTORISED extremes apply_window(const float* __restrict in,
                                 const float* __restrict taps,
                                 float* __restrict out,
                                 int count)
{
    float low = INFINITY, high = -INFINITY;
#pragma omp simd reduction(min : low) reduction(max : high)
    for (int i = 0; i < count; i++) {
        const float value = in[i];
        out[i] = value * taps[i];
        low = value < low ? value : low;
        high = value > high ? value : high;
    }
    return {low, high};
}

VECTORISED void add_power(const float* __restrict bins, float* __restrict sum, int count)
{
    for (int i = 0; i < count; i++)
        sum[i] += bins[2 * i] * bins[2 * i] + bins[2 * i + 1] * bins[2 * i + 1];
}

VECTORISED void drain(float* __restrict partial, double* __restrict sum, int count)
{
    for (int i = 0; i < count; i++) {
        sum[i] += partial[i];
        partial[i] = 0;
    }
}

//! Returns the largest result, or infinity if one is not a finite float.
VECTORISED float scale_power(const double* sum, double scale, float* out, int count)
{
    float peak = 0;
#pragma omp simd reduction(max : peak)
    for (int i = 0; i < count; i++) {
        out[i] = sum[i] * scale;
        const float value = out[i] == out[i] ? out[i] : INFINITY;
        peak = value > peak ? value : peak;
    }
    return peak;
}

struct rail_census {
    int at_low, at_high, just_below_high;
};

VECTORISED rail_census count_rails(const float* values, int count, float low, float high)
{
    int at_low = 0, at_high = 0, just_below = 0;
    for (int i = 0; i < count; i++) {
        at_low += values[i] == low;
        at_high += values[i] == high;
        just_below += (values[i] < high) & (values[i] > 0.9f * high);
    }
    return {at_low, at_high, just_below};
}

bool is_mirrored(const std::vector<double>& power)
{
    const size_t size = power.size();
    for (size_t k = 1; k < size / 2; k++)
        if (std::abs(power[k] - power[size - k]) > 1e-3 * power[k])
            return false;
    return true;
}

} // namespace

int check_fft_size(int size)
{
    require(size >= MIN_FFT_SIZE && size <= MAX_FFT_SIZE,
            "the FFT size is {}: use {} to {}",
            size,
            MIN_FFT_SIZE,
            MAX_FFT_SIZE);
    return size;
}

sample_format parse_sample_format(const std::string& name)
{
    static const std::map<std::string, sample_format> formats = {
        {"cf32", sample_format::cf32},
        {"ci16", sample_format::ci16},
        {"ci8", sample_format::ci8},
        {"cu8", sample_format::cu8}};
    require(formats.count(name), "unknown format '{}': use cf32, ci16, ci8 or cu8", name);
    return formats.at(name);
}

size_t bytes_per_sample(sample_format format)
{
    return format == sample_format::cf32 ? 8 : format == sample_format::ci16 ? 4 : 2;
}

welch::welch(int fft_size,
             const std::string& window,
             double overlap,
             sample_format format)
    : d_size(check_fft_size(fft_size)), d_hop(hop_for(fft_size, overlap)),
      d_format(format), d_sample_bytes(bytes_per_sample(format)), d_fft(fft_size),
      d_taps(2 * fft_size), d_converted(2 * fft_size), d_partial_sum(fft_size),
      d_sum(fft_size), d_staged(fft_size * d_sample_bytes)
{
    const auto taps = periodic_window(window, d_size);
    for (int i = 0; i < d_size; i++)
        d_taps[2 * i] = d_taps[2 * i + 1] = taps[i];
    d_window_energy = std::inner_product(taps.begin(), taps.end(), taps.begin(), 0.0);
    for (int lag = d_hop; lag < d_size; lag += d_hop) {
        const double shared =
            std::inner_product(taps.begin() + lag, taps.end(), taps.begin(), 0.0);
        d_overlap_correlation.push_back(std::pow(shared / d_window_energy, 2));
    }
}

uint64_t welch::frame_samples(int fft_count) const
{
    return d_size + static_cast<uint64_t>(fft_count - 1) * d_hop;
}

int welch::fft_count_for(double samples) const
{
    const double count = std::round((samples - d_size) / d_hop) + 1;
    return static_cast<int>(std::clamp<double>(count, 1, MAX_FFT_COUNT));
}

double welch::effective_averages(int fft_count) const
{
    double inflation = 1;
    const int lags = std::min<int>(d_overlap_correlation.size(), fft_count - 1);
    for (int lag = 1; lag <= lags; lag++)
        inflation += 2 * (1 - double(lag) / fft_count) * d_overlap_correlation[lag - 1];
    return fft_count / inflation;
}

void welch::start_frame(int fft_count)
{
    d_wanted = fft_count;
    d_done = 0;
    d_dead = false;
    d_staged_count = d_at_low_rail = d_at_high_rail = 0;
    d_low_rail = d_high_rail = 0;
    d_finely_quantised = false;
    std::fill(d_partial_sum.begin(), d_partial_sum.end(), 0.0f);
    std::fill(d_sum.begin(), d_sum.end(), 0.0);
}

size_t welch::feed(const void* samples, size_t count)
{
    const char* in = static_cast<const char*>(samples);
    const size_t size = d_size, shared = d_size - d_hop;
    size_t taken = 0;
    while (!complete()) {
        if (d_staged_count == 0 && count - taken >= size) {
            transform(in + taken * d_sample_bytes);
            taken += complete() ? size : d_hop;
            continue;
        }
        const size_t top_up = std::min(size - d_staged_count, count - taken);
        std::memcpy(d_staged.data() + d_staged_count * d_sample_bytes,
                    in + taken * d_sample_bytes,
                    top_up * d_sample_bytes);
        d_staged_count += top_up;
        taken += top_up;
        if (d_staged_count < size)
            break;
        transform(d_staged.data());
        d_staged_count = 0;
        if (complete())
            break;
        if (shared <= taken) { // The next window lies in this chunk: stop copying.
            taken -= shared;
        } else {
            std::memmove(d_staged.data(),
                         d_staged.data() + d_hop * d_sample_bytes,
                         shared * d_sample_bytes);
            d_staged_count = shared;
        }
    }
    return taken;
}

void welch::transform(const char* samples)
{
    const float* values = reinterpret_cast<const float*>(samples);
    if (d_format != sample_format::cf32) {
        convert(d_format, samples, d_converted.data(), 2 * d_size);
        values = d_converted.data();
    }
    auto* windowed = reinterpret_cast<float*>(d_fft.get_inbuf());
    const auto [low, high] = apply_window(values, d_taps.data(), windowed, 2 * d_size);
    if (low <= d_low_rail || high >= d_high_rail) {
        const int seen_before = d_done ? d_size - d_hop : 0;
        watch_rails(values + 2 * seen_before,
                    2 * (d_size - seen_before),
                    std::min(low, d_low_rail),
                    std::max(high, d_high_rail));
    }
    // Half a window without change is padding or a muted input, and would read as a low
    // floor.
    const size_t half_bytes = d_size / 2 * d_sample_bytes;
    for (const char* half : {samples, samples + half_bytes})
        d_dead |= !std::memcmp(half, half + d_sample_bytes, half_bytes - d_sample_bytes);
    d_fft.execute();
    add_power(reinterpret_cast<float*>(d_fft.get_outbuf()), d_partial_sum.data(), d_size);
    if (++d_done % FFTS_PER_FLUSH == 0)
        flush();
}

void welch::watch_rails(const float* values, int count, float low, float high)
{
    const auto census = count_rails(values, count, low, high);
    d_at_low_rail = census.at_low + (low == d_low_rail ? d_at_low_rail : 0);
    d_finely_quantised =
        census.just_below_high || (high == d_high_rail && d_finely_quantised);
    d_at_high_rail = census.at_high + (high == d_high_rail ? d_at_high_rail : 0);
    d_low_rail = low;
    d_high_rail = high;
}

void welch::flush() { drain(d_partial_sum.data(), d_sum.data(), d_size); }

void welch::finish(double rate_hz, float* density, frame_header& header)
{
    flush();
    const double scale = 1 / (d_wanted * d_window_energy * rate_hz);
    const int positive = (d_size + 1) / 2, negative = d_size / 2;
    const float peak =
        std::max(scale_power(d_sum.data(), scale, density + negative, positive),
                 scale_power(d_sum.data() + positive, scale, density, negative));

    header.fft_count = d_wanted;
    header.averages = effective_averages(d_wanted);
    if (std::isinf(peak))
        header.flags |= NOT_FINITE;
    else if (d_dead || !std::isnormal(peak))
        header.flags |= DEAD;
    else if (is_mirrored(d_sum))
        header.flags |= REAL;

    // Clipping piles values up on the extremes. Coarse quantisation does too, so away
    // from full scale it takes a larger pile, with finer steps below it.
    const double values = 2.0 * frame_samples(d_wanted);
    const double piled = (d_at_low_rail > 1 ? d_at_low_rail : 0) +
                         (d_at_high_rail > 1 ? d_at_high_rail : 0);
    const bool full_scale = std::abs(std::max(d_high_rail, -d_low_rail) - 1) < 0.02f;
    const bool evident = d_finely_quantised && piled >= std::max(16.0, 1e-3 * values);
    header.clipped_fraction =
        !header.flags && (full_scale || evident) ? piled / values : 0;
}

} // namespace gr::specsense
