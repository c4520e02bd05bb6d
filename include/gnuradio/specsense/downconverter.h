// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/specsense/welch.h>

namespace gr::specsense
{

/*!
 * \brief Shifts, filters and decimates with GNU Radio's kernels, which Python cannot
 * call.
 *
 * It keeps nothing from one call to the next, so any part of a stream can be cut alone,
 * by any thread, and the parts join. The first filter decimates, and need only keep
 * aliases out. The second gives the band its edges, at the lower rate, where that costs
 * less.
 */
class SPECSENSE_API downconverter
{
public:
    //! Each filter has an odd number of symmetric taps. `shift` is in cycles a sample.
    downconverter(double shift,
                  int decimation,
                  const std::vector<float>& first_taps,
                  const std::vector<float>& second_taps);

    //! An output depends on this many inputs on each side of the one that it stands for.
    size_t reach() const { return d_reach; }
    size_t output_count(size_t input_count) const;

    /*!
     * Output k stands for input reach() + k * decimation.
     *
     * \param index of the first input in its stream, which sets the oscillator's phase
     * \param before, after zeros that stand in for inputs that are missing at each end
     */
    void convert(const void* input,
                 sample_format format,
                 size_t count,
                 int64_t index,
                 size_t before,
                 size_t after,
                 gr_complex* output) const;

private:
    const double d_shift;
    const int d_decimation;
    const size_t d_reach;
    const std::vector<float> d_first_taps, d_second_taps;
};

} // namespace gr::specsense
