// SPDX-License-Identifier: GPL-3.0-or-later
#include "fft_plan.h"
#include "frame_sums.h"
#include "quadrature_watch.h"
#include "rail_watch.h"
#include "sample_scaling.h"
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

//! Another core wrote the samples, so the next window's are fetched during this FFT.
void fetch_ahead(const char* samples, size_t bytes)
{
    constexpr size_t LINE_BYTES = 64;
    constexpr size_t MOST_BYTES = 4096; // More would push the FFT's data out of the cache
    for (size_t at = 0; at < std::min(bytes, MOST_BYTES); at += LINE_BYTES)
        __builtin_prefetch(samples + at);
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
             sample_format format,
             bool correct)
    : d_size(check_fft_size(fft_size)), d_hop(hop_for(fft_size, overlap)),
      d_format(format), d_sample_bytes(bytes_per_sample(format)),
      d_fft(std::make_unique<fft_plan>(fft_size, fft_plan::forward)),
      d_taps(2 * fft_size), d_converted(2 * fft_size), d_boundary(2 * fft_size),
      d_staged(fft_size * d_sample_bytes), d_rails(std::make_unique<rail_watch>()),
      d_quadrature(std::make_unique<quadrature_watch>())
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
    d_sums = std::make_unique<frame_sums>(taps, correct);
}

welch::~welch() = default;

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

void welch::start_frame(int fft_count, bool follows_on)
{
    d_wanted = fft_count;
    d_done = 0;
    d_dead = false;
    d_staged_count = 0;
    d_has_boundary = follows_on && d_keep_slices;
    *d_rails = {};
    d_quadrature->start_frame(frame_samples(fft_count));
    d_sums->start(fft_count, follows_on, d_keep_slices);
}

size_t welch::feed(const void* samples, size_t count)
{
    const char* in = static_cast<const char*>(samples);
    const size_t size = d_size, shared = d_size - d_hop;
    size_t taken = 0;
    while (!complete()) {
        if (d_staged_count == 0 && count - taken >= size) {
            fetch_ahead(in + (taken + size) * d_sample_bytes,
                        std::min<size_t>(d_hop, count - taken - size) * d_sample_bytes);
            add_window(in + taken * d_sample_bytes);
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
        add_window(d_staged.data());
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

void welch::add_window(const char* samples)
{
    const float* values = reinterpret_cast<const float*>(samples);
    if (d_format != sample_format::cf32) {
        scale_values(d_format, samples, d_converted.data(), 2 * d_size);
        values = d_converted.data();
    }
    if (!d_done && d_has_boundary)
        add_boundary(values);
    auto* windowed = reinterpret_cast<float*>(d_fft->input());
    const auto [low, high] = apply_window(values, d_taps.data(), windowed, 2 * d_size);
    const int seen_before = d_done ? d_size - d_hop : 0;
    d_rails->add(values + 2 * seen_before, 2 * (d_size - seen_before), low, high);
    d_quadrature->add(values + 2 * seen_before, d_size - seen_before);
    // Half a window without change is padding or a muted input, and would read as a low
    // floor.
    const size_t half = d_size / 2, half_bytes = half * d_sample_bytes;
    for (const char* part : {samples, samples + half_bytes})
        d_dead |= !std::memcmp(part, part + d_sample_bytes, half_bytes - d_sample_bytes);
    d_fft->execute();
    d_sums->add(d_fft->output());
    if (++d_done == d_wanted && d_keep_slices)
        std::copy_n(values + 2 * (d_size - half), 2 * half, d_boundary.data());
}

void welch::add_boundary(const float* first_window)
{
    const int half = d_size / 2;
    std::copy_n(first_window, 2 * (d_size - half), d_boundary.data() + 2 * half);
    auto* windowed = reinterpret_cast<float*>(d_fft->input());
    apply_window(d_boundary.data(), d_taps.data(), windowed, 2 * d_size);
    d_fft->execute();
    d_sums->add_boundary(d_fft->output());
}

void welch::finish(double rate_hz, float* density, float* slices, frame_header& header)
{
    header.fft_count = d_wanted;
    header.averages = effective_averages(d_wanted);
    header.has_boundary = d_has_boundary;
    if (d_quadrature->frame_is_real())
        header.flags |= REAL;
    d_rails->report(2.0 * frame_samples(d_wanted), header);
    d_sums->finish(1 / (d_window_energy * rate_hz),
                   frame_samples(d_wanted) / rate_hz,
                   density,
                   slices,
                   header);
    if (header.flags & NOT_FINITE)
        header.flags = NOT_FINITE;
    else if (d_dead || header.flags & DEAD)
        header.flags = DEAD;
    if (header.flags)
        header.clipped_fraction = header.distortion_power = 0;
}

} // namespace gr::specsense
