// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gr_complex.h>
#include <gnuradio/specsense/api.h>
#include <gnuradio/specsense/frame_header.h>
#include <gnuradio/specsense/slices.h>
#include <volk/volk_alloc.hh>

#include <memory>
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

class fft_plan;
class frame_sums;
class quadrature_watch;
class rail_watch;

/*!
 * \brief Welch's averaged periodogram, one frame at a time, from chunks of any size.
 *
 * Windows are periodic. Bins ascend in frequency, with DC at fft_size / 2. Integer
 * samples are scaled so that full scale is 1. With `correct`, the receiver's DC offset,
 * its IQ image and lone clicks are measured and taken out; without it nothing is.
 */
class SPECSENSE_API welch
{
public:
    welch(int fft_size,
          const std::string& window,
          double overlap,
          sample_format format = sample_format::cf32,
          bool correct = false);
    ~welch();

    int fft_size() const { return d_size; }
    size_t sample_bytes() const { return d_sample_bytes; }
    uint64_t frame_samples(int fft_count) const;
    //! The number of FFTs whose frame is nearest to that many samples.
    int fft_count_for(double samples) const;
    //! Overlapping FFTs are correlated, and so are worth fewer independent ones.
    double effective_averages(int fft_count) const;

    //! Whether the frames that start from now on have slices.
    void keep_slices(bool keep) { d_keep_slices = keep; }
    //! `follows_on` says that no sample was lost, and nothing retuned, since the last.
    void start_frame(int fft_count, bool follows_on = false);
    //! Takes samples up to the end of the frame, and returns how many it took.
    size_t feed(const void* samples, size_t count);
    bool complete() const { return d_done == d_wanted; }
    //! Writes power per Hz, the slices unless that is null, and what the header measures.
    void finish(double rate_hz, float* density, float* slices, frame_header& header);

private:
    void add_window(const char* samples);
    void add_boundary(const float* first_window);

    const int d_size;
    const int d_hop;
    const sample_format d_format;
    const size_t d_sample_bytes;
    std::unique_ptr<fft_plan> d_fft;
    volk::vector<float> d_taps; //!< Each twice over, for I and Q
    double d_window_energy = 0;
    std::vector<double> d_overlap_correlation;
    volk::vector<float> d_converted;
    volk::vector<float> d_boundary; //!< Starts with the end of the frame before
    std::vector<char> d_staged;     //!< A window that straddles two chunks
    size_t d_staged_count = 0;
    int d_wanted = 0;
    int d_done = 0;
    bool d_dead = false;
    bool d_keep_slices = false;
    bool d_has_boundary = false;
    std::unique_ptr<frame_sums> d_sums;
    std::unique_ptr<rail_watch> d_rails;
    std::unique_ptr<quadrature_watch> d_quadrature;
};

} // namespace gr::specsense
