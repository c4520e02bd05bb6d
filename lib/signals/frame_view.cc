// SPDX-License-Identifier: GPL-3.0-or-later
#include "frame_view.h"
#include "decide/band_judge.h"
#include "decide/band_power.h"
#include "statistics.h"

#include <numeric>

namespace gr::specsense
{
namespace
{

// Clipping's strongest product, a square wave's third harmonic, has a ninth of its power.
constexpr double CLIPPING_SHARE = 0.2;
constexpr double STOP_BAND_SHARE = 0.3, EDGE_SHARE = 0.1;
constexpr int REMEMBERED_FRAMES = 32;
constexpr float FOREIGN_SIGMAS = 4, LIFTED_SIGMAS = 2.5f;
constexpr float SMOOTH_DEVIATION = 0.3f; // A dip of 8 dB is then a chance in 100,000
// Scores this far under the highest add nothing to the mean of their exponentials.
constexpr float NEGLIGIBLE_LOGIT = 10;

} // namespace

int smoothing_for(double averages)
{
    return std::max(2, int(std::ceil(2 / (averages * square(SMOOTH_DEVIATION)))));
}

void frame_view::read(const frame_inputs& frame, bin_range watched)
{
    d_frame = &frame;
    d_header = frame.header;
    d_size = frame.size;
    d_watched = watched;
    d_smoothing_bins = smoothing_for(header().averages);
    d_excess.resize(frame.size);
    d_excess_sums.resize(frame.size + 1);
    d_noise_sums.resize(frame.size + 1);
    double excess = 0, noise = 0;
    for (int k = 0; k < frame.size; k++) {
        d_excess[k] = frame.spectrum[k] - frame.floor[k];
        d_excess_sums[k + 1] = excess += d_excess[k];
        d_noise_sums[k + 1] = noise += frame.floor[k];
    }
    d_blanked_energy = header().impulse_ratio * noise * length_s();
    const auto conditions =
        std::tuple(header().averages, header().depth, mode_of(header()));
    if (std::exchange(d_conditions, conditions) != conditions)
        d_scales.clear();

    // Each FFT stands for one hop around its middle, and the boundary window for the
    // rest.
    d_row_edges.clear();
    const slicing rows{int(header().fft_count)};
    if (!frame.slices || rows.count() < 2)
        return;
    const double hop =
        (double(header().sample_count) - frame.size) / (rows.fft_count - 1);
    const double margin = (frame.size - hop) / 2;
    d_row_edges.push_back(at(-margin));
    for (int slice = 0; slice <= rows.count(); slice++)
        d_row_edges.push_back(at(margin + hop * rows.first_fft(slice)));
}

instant frame_view::at(double samples) const
{
    return {header().elapsed_s + samples / header().rate_hz,
            header().sample_start + samples};
}

float frame_view::deviation(int bins) const
{
    return std::sqrt(noise_variance(header().averages, std::max(bins, 1)) +
                     square(SHAPE_TOLERANCE));
}

bool frame_view::is_lifted(bin_range bins) const
{
    return snr(bins) > LIFTED_SIGMAS * deviation(bins.size());
}

bool frame_view::may_be_clipping_product(double power, double source_power) const
{
    return power * bin_hz() < header().distortion_power &&
           power < CLIPPING_SHARE * source_power;
}

double frame_view::passband_noise() const
{
    const bin_range middle{size() / 4, 3 * size() / 4};
    return noise(middle) / middle.size();
}

bool frame_view::is_filtered_out(bin_range bins) const
{
    return noise(bins) / bins.size() < STOP_BAND_SHARE * passband_noise();
}

bool frame_view::is_in_stop_band(bin_range bins) const
{
    const int edge = EDGE_SHARE * size();
    return bins.share_in({edge, size() - edge}) < 0.5f || is_filtered_out(bins);
}

double frame_view::usual_excess(bin_range bins) const
{
    return d_remembered ? sum_of(d_usual_excess.data() + bins.first, bins.size())
                        : excess(bins);
}

void frame_view::remember()
{
    d_remembered = std::min(d_remembered + 1, REMEMBERED_FRAMES);
    d_usual_excess.resize(size());
    const float share = 1.0f / d_remembered;
    for (int k = 0; k < size(); k++)
        d_usual_excess[k] += share * (d_excess[k] - d_usual_excess[k]);
}

double frame_view::level_beside(bin_range bins) const
{
    const int side = 2 * d_smoothing_bins;
    return std::min(excess({bins.first - side, bins.first}),
                    excess({bins.end, bins.end + side})) /
           side;
}

const score_scale& frame_view::scale_for(int bins)
{
    const int octave = std::lround(std::log2(bins)); // The table is no finer
    const auto [entry, added] = d_scales.try_emplace(octave);
    if (added)
        entry->second = d_table.at(
            header().averages, header().depth, size(), 1 << octave, mode_of(header()));
    return entry->second;
}

float frame_view::threshold(double pfa) { return scale_for(1).threshold(pfa); }

float frame_view::evidence(bin_range bins)
{
    const float *first = scores() + bins.first, *end = scores() + bins.end;
    float pooled = std::accumulate(first, end, 0.0f) / bins.size();
    if (d_table.pooled_by() == pooling::log_mean_exp) {
        const float peak = *std::max_element(first, end);
        float sum = 0;
        for (const float* score = first; score != end; ++score)
            if (*score > peak - NEGLIGIBLE_LOGIT)
                sum += std::exp(*score - peak);
        pooled = peak + std::log(sum / bins.size());
    }
    return scale_for(bins.size()).evidence(pooled);
}

bin_range frame_view::bins_of(int first_cell, int end_cell) const
{
    return {CELL_BINS * first_cell, cell_end(end_cell - 1, size())};
}

//! Independent values in one FFT of those bins: just one if a line outweighs the rest.
float frame_view::looks(bin_range bins) const
{
    const float spread = effective_bins(d_frame->spectrum + bins.first, bins.size());
    return 1 / noise_variance(1, std::max(1.0f, spread - 1));
}

power_step frame_view::whole_step(bin_range band) const
{
    const float variance =
        1 / (header().averages * looks(band)) + square(SHAPE_TOLERANCE);
    return {begin(), end(), excess(band), noise(band), 1 / variance, -1};
}

float frame_view::span_lift(int row) const
{
    std::vector<float> ratios;
    const int cells = cell_count(size()), rows = d_row_edges.size() - 1;
    for (int c = d_watched.first / CELL_BINS; c < d_watched.end / CELL_BINS; c++) {
        float others = 0;
        for (int other = 1; other < rows; other++)
            others += other == row ? 0 : d_frame->slices[other * cells + c];
        ratios.push_back(d_frame->slices[row * cells + c] * (rows - 1 - (row > 0)) /
                         others);
    }
    return ratios.empty() ? 1 : quantile(ratios, 0.5f);
}

double frame_view::cell_excess(int row, int cell) const
{
    const auto bins = bins_of(cell, cell + 1);
    return double(d_frame->slices[row * cell_count(size()) + cell]) * bins.size() -
           noise(bins);
}

void frame_view::steps(bin_range band,
                       bin_range reach,
                       std::vector<power_step>& out,
                       double most_foreign_share) const
{
    out.clear();
    out.reserve(MAX_SLICES + 1);
    const int cells = cell_count(size());
    int first = std::min(band.first / CELL_BINS, cells - 1);
    int end = std::min((band.end + CELL_BINS - 1) / CELL_BINS, cells);
    const auto foreign = [&](bin_range bins) {
        return !bins.empty() && snr(bins) > FOREIGN_SIGMAS * deviation(bins.size()) &&
               excess(bins) > most_foreign_share * excess(band);
    };
    const auto covered = bins_of(first, end);
    first += foreign({covered.first, reach.first});
    end -= foreign({reach.end, covered.end});
    if (d_row_edges.empty() || first >= end) {
        out.push_back(whole_step(band));
        return;
    }
    const auto bins = bins_of(first, end);
    const slicing rows{int(header().fft_count)};
    const double floor_sum = noise(bins);
    const float looks_per_fft = looks(bins);
    const int last_cell_extra = bins.size() - CELL_BINS * (end - first);
    for (int row = !header().has_boundary; row <= rows.count(); row++) {
        const float* values = d_frame->slices + row * cells;
        const double power =
            CELL_BINS * std::accumulate(values + first, values + end, 0.0f) +
            last_cell_extra * values[end - 1];
        const float averages = row ? rows.averages(row - 1, header().averages) : 1;
        const float variance =
            1 / (averages * looks_per_fft) + rows.count() * square(SHAPE_TOLERANCE);
        out.push_back({d_row_edges[row],
                       d_row_edges[row + 1],
                       power - floor_sum,
                       floor_sum,
                       1 / variance,
                       row});
    }
    if (!header().has_boundary)
        out.front().begin = begin();
}

} // namespace gr::specsense
