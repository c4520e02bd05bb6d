// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/fft/fft.h>
#include <gnuradio/specsense/api.h>
#include <gnuradio/specsense/frame_header.h>
#include <volk/volk_alloc.hh>

#include <string>
#include <vector>

namespace gr::specsense
{

constexpr int MIN_FFT_SIZE = 16;
constexpr int MAX_FFT_SIZE = 1 << 18;
constexpr int MAX_FFT_COUNT = 10'000'000;

enum class sample_format { cf32, ci16, ci8, cu8 };

//! Returns the size, or throws if it is out of range.
SPECSENSE_API int check_fft_size(int size);
SPECSENSE_API sample_format parse_sample_format(const std::string& name);
SPECSENSE_API size_t bytes_per_sample(sample_format format);

/*!
 * \brief Welch's averaged periodogram, one frame at a time, from chunks of any size.
 *
 * Windows are periodic and no mean is removed. Bins ascend in frequency, with DC at
 * fft_size / 2. Integer samples are scaled so that full scale is 1.
 */
class SPECSENSE_API welch
{
public:
    welch(int fft_size,
          const std::string& window,
          double overlap,
          sample_format format = sample_format::cf32);

    int fft_size() const { return d_size; }
    size_t sample_bytes() const { return d_sample_bytes; }
    uint64_t frame_samples(int fft_count) const;
    //! The number of FFTs whose frame is nearest to that many samples.
    int fft_count_for(double samples) const;
    //! Overlapping FFTs are correlated, and so are worth fewer independent ones.
    double effective_averages(int fft_count) const;

    void start_frame(int fft_count);
    //! Takes samples up to the end of the frame, and returns how many it took.
    size_t feed(const void* samples, size_t count);
    bool complete() const { return d_done == d_wanted; }
    //! Writes power per Hz, and the header's averages, clipping and input flags.
    void finish(double rate_hz, float* density, frame_header& header);

private:
    void transform(const char* samples);
    void watch_rails(const float* values, int count, float low, float high);
    void flush();

    const int d_size;
    const int d_hop;
    const sample_format d_format;
    const size_t d_sample_bytes;
    fft::fft_complex_fwd d_fft;
    volk::vector<float> d_taps; //!< Each twice over, for I and Q
    double d_window_energy = 0;
    std::vector<double> d_overlap_correlation;
    volk::vector<float> d_converted;
    volk::vector<float> d_partial_sum;
    std::vector<double> d_sum;
    std::vector<char> d_staged; //!< A window that straddles two chunks
    size_t d_staged_count = 0;
    int d_wanted = 0;
    int d_done = 0;
    bool d_dead = false;
    float d_low_rail = 0;
    float d_high_rail = 0;
    uint64_t d_at_low_rail = 0;
    uint64_t d_at_high_rail = 0;
    bool d_finely_quantised = false;
};

} // namespace gr::specsense
