// SPDX-License-Identifier: GPL-3.0-or-later
#include "spectrum/sample_scaling.h"
#include "support.h"
#include <gnuradio/blocks/rotator.h>
#include <gnuradio/filter/fir_filter.h>
#include <gnuradio/specsense/downconverter.h>

#include <cmath>

namespace gr::specsense
{
namespace
{

// The rotator's step is a float, good to 1e-7 radians. Setting its phase afresh this
// often keeps the error 65 dB down, however long the signal lasts.
constexpr size_t ROTATED_SAMPLES = 4096;

gr_complex phasor(double cycles)
{
    return gr_complex(std::polar(1.0, 2 * M_PI * std::fmod(cycles, 1.0)));
}

} // namespace

downconverter::downconverter(double shift,
                             int decimation,
                             const std::vector<float>& first_taps,
                             const std::vector<float>& second_taps)
    : d_shift(shift), d_decimation(decimation),
      d_reach(first_taps.size() / 2 + second_taps.size() / 2 * decimation),
      d_first_taps(first_taps), d_second_taps(second_taps)
{
    require(decimation >= 1, "the decimation is {}: use 1 or more", decimation);
    require(first_taps.size() % 2 && second_taps.size() % 2,
            "a filter needs an odd number of taps, so that its delay is whole");
}

size_t downconverter::output_count(size_t input_count) const
{
    if (input_count <= 2 * d_reach)
        return 0;
    return (input_count - 2 * d_reach - 1) / d_decimation + 1;
}

void downconverter::convert(const void* input,
                            sample_format format,
                            size_t count,
                            int64_t index,
                            size_t before,
                            size_t after,
                            gr_complex* output) const
{
    const size_t outputs = output_count(before + count + after);
    if (!outputs)
        return;
    // Kept, since fresh pages would cost more than the filters. The kernels read from the
    // aligned address at or before their input, which VOLK's vectors allow.
    thread_local volk::vector<gr_complex> shifted, decimated;
    shifted.resize(std::max(shifted.size(), before + count + after));
    std::fill_n(shifted.data(), before, 0);
    std::fill_n(shifted.data() + before + count, after, 0);

    blocks::rotator oscillator;
    oscillator.set_phase_incr(phasor(d_shift));
    for (size_t done = 0; done < count; done += ROTATED_SAMPLES) {
        const size_t part = std::min(ROTATED_SAMPLES, count - done);
        gr_complex* const samples = shifted.data() + before + done;
        scale_values(format,
                     static_cast<const char*>(input) + done * bytes_per_sample(format),
                     reinterpret_cast<float*>(samples),
                     2 * part);
        oscillator.set_phase(phasor(d_shift * (index + int64_t(done))));
        oscillator.rotateN(samples, samples, part);
    }

    // Made for each call, since two threads cannot share a kernel.
    filter::kernel::fir_filter_ccf first(d_first_taps), second(d_second_taps);
    const size_t between = outputs + second.ntaps() - 1;
    decimated.resize(std::max(decimated.size(), between));
    first.filterNdec(decimated.data(), shifted.data(), between, d_decimation);
    second.filterN(output, decimated.data(), outputs);
}

} // namespace gr::specsense
