// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/specsense/api.h>

#include <array>
#include <string>
#include <vector>

namespace gr::specsense
{

//! How a band's score follows from those of its bins.
enum class pooling { log_mean_exp, mean };

//! How the noise floor is come by.
enum class sensing_mode { estimated, fixed_gain, baseline, sweep };
constexpr int SENSING_MODES = 4;

//! What a pooled score means under one set of conditions.
class SPECSENSE_API score_scale
{
public:
    //! The score that an idle band exceeds at that rate.
    double threshold(double pfa) const;
    //! ln((1 - p) / p), where p is the rate at which an idle band exceeds that score.
    double evidence(double score) const;
    double probability(double score) const;

private:
    friend class calibration;
    std::vector<double> d_evidence;
    std::vector<double> d_thresholds;
    double d_offset = 0;
    double d_slope = 0;
};

/*!
 * \brief A model's table of thresholds and probabilities.
 *
 * The axes are averages, memory depth, FFT size and band width in bins. Look-ups are
 * linear in their logarithms, and stop at the table's ends.
 */
class SPECSENSE_API calibration
{
public:
    /*!
     * \param pooling_name log_mean_exp or mean
     * \param axes each ascending
     * \param rates false-alarm rates, descending
     * \param table for each cell, a threshold for each rate, then the offset and slope
     *        that turn evidence into the logit of "busy"
     * \param mode_margins for each mode and then each number of averages, the evidence
     *        that a score lacks in that mode; empty for none
     */
    calibration(const std::string& pooling_name,
                std::array<std::vector<double>, 4> axes,
                const std::vector<double>& rates,
                std::vector<double> table,
                std::vector<double> mode_margins = {});

    pooling pooled_by() const { return d_pooling; }
    score_scale at(double averages,
                   double depth,
                   double fft_size,
                   double width,
                   sensing_mode mode = sensing_mode::estimated) const;

private:
    pooling d_pooling;
    std::array<std::vector<double>, 4> d_log_axes;
    std::vector<double> d_evidence;
    std::vector<double> d_table;
    std::vector<double> d_mode_margins;
};

} // namespace gr::specsense
