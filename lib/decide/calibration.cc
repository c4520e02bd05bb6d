// SPDX-License-Identifier: GPL-3.0-or-later
#include "support.h"
#include <gnuradio/specsense/calibration.h>

#include <cmath>

namespace gr::specsense
{
namespace
{

double evidence_of(double pfa) { return std::log((1 - pfa) / pfa); }

//! Piecewise linear, and straight on past the ends.
double interpolate(const std::vector<double>& xs, const std::vector<double>& ys, double x)
{
    const size_t i = std::upper_bound(xs.begin() + 1, xs.end() - 1, x) - xs.begin();
    return ys[i - 1] + (ys[i] - ys[i - 1]) * (x - xs[i - 1]) / (xs[i] - xs[i - 1]);
}

template <typename Iterator>
bool ascends(Iterator first, Iterator end)
{
    return std::adjacent_find(first, end, std::greater_equal<>()) == end &&
           std::all_of(first, end, [](double value) { return std::isfinite(value); });
}

} // namespace

double score_scale::threshold(double pfa) const
{
    return interpolate(d_evidence, d_thresholds, evidence_of(pfa));
}

double score_scale::evidence(double score) const
{
    return interpolate(d_thresholds, d_evidence, score);
}

double score_scale::probability(double score) const
{
    return 1 / (1 + std::exp(-d_offset - d_slope * evidence(score)));
}

calibration::calibration(const std::string& pooling_name,
                         std::array<std::vector<double>, 4> axes,
                         const std::vector<double>& rates,
                         std::vector<double> table,
                         std::vector<double> mode_margins)
    : d_pooling(pooling_name == "mean" ? pooling::mean : pooling::log_mean_exp),
      d_log_axes(std::move(axes)), d_table(std::move(table)),
      d_mode_margins(std::move(mode_margins))
{
    require(pooling_name == "mean" || pooling_name == "log_mean_exp",
            "unknown pooling '{}': use log_mean_exp or mean",
            pooling_name);
    const size_t row = rates.size() + 2;
    double expected = row;
    for (auto& axis : d_log_axes) {
        for (double& value : axis)
            value = std::log(value);
        require(!axis.empty() && ascends(axis.begin(), axis.end()),
                "a calibration axis must be positive and ascend");
        expected *= axis.size();
    }
    std::transform(
        rates.begin(), rates.end(), std::back_inserter(d_evidence), evidence_of);
    require(rates.size() >= 2 && ascends(d_evidence.begin(), d_evidence.end()),
            "a calibration needs two or more rates, descending");
    require(d_table.size() == expected,
            "the calibration has {} values, but its axes call for {}",
            d_table.size(),
            expected);
    for (auto cell = d_table.begin(); cell != d_table.end(); cell += row)
        require(ascends(cell, cell + rates.size()) &&
                    std::isfinite(cell[row - 2] + cell[row - 1]),
                "a calibration's thresholds must be finite, and rise as the rate falls");
    const size_t margins = SENSING_MODES * d_log_axes[0].size();
    if (d_mode_margins.empty())
        d_mode_margins.resize(margins);
    require(d_mode_margins.size() == margins &&
                std::all_of(d_mode_margins.begin(),
                            d_mode_margins.end(),
                            [](double margin) { return std::isfinite(margin); }),
            "a calibration needs a finite margin for each mode and number of averages");
}

score_scale calibration::at(
    double averages, double depth, double fft_size, double width, sensing_mode mode) const
{
    const double point[] = {averages, depth, fft_size, width};
    size_t lower[4];
    double upper_weight[4];
    for (int a = 0; a < 4; a++) {
        const auto& axis = d_log_axes[a];
        const double x =
            std::min(std::max(axis.front(), std::log(point[a])), axis.back());
        const size_t i = std::upper_bound(axis.begin(), axis.end(), x) - axis.begin() - 1;
        lower[a] = i;
        upper_weight[a] =
            i + 1 < axis.size() ? (x - axis[i]) / (axis[i + 1] - axis[i]) : 0;
    }
    std::vector<double> row(d_evidence.size() + 2);
    for (int corner = 0; corner < 16; corner++) {
        double weight = 1;
        size_t cell = 0;
        for (int a = 0; a < 4; a++) {
            const bool upper = corner >> a & 1;
            weight *= upper ? upper_weight[a] : 1 - upper_weight[a];
            cell = cell * d_log_axes[a].size() + lower[a] + upper;
        }
        for (size_t i = 0; weight > 0 && i < row.size(); i++)
            row[i] += weight * d_table[cell * row.size() + i];
    }
    score_scale scale;
    const double* margins = &d_mode_margins[int(mode) * d_log_axes[0].size() + lower[0]];
    double margin = margins[0];
    if (upper_weight[0] > 0)
        margin += upper_weight[0] * (margins[1] - margins[0]);
    for (const double evidence : d_evidence)
        scale.d_evidence.push_back(evidence - margin);
    scale.d_thresholds.assign(row.begin(), row.end() - 2);
    scale.d_offset = row[row.size() - 2];
    scale.d_slope = row.back();
    return scale;
}

} // namespace gr::specsense
