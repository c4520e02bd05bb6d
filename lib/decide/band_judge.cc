// SPDX-License-Identifier: GPL-3.0-or-later
#include "band_judge.h"
#include "band_power.h"

#include <volk/volk.h>

#include <algorithm>
#include <cmath>

namespace gr::specsense
{
namespace
{

constexpr float MAX_LOGIT = 60; // Its exponential still fits a float
constexpr double MIN_SNR = 1e-3;

float decibels(double power) { return 10 * std::log10(std::max(power, 1e-300)); }

} // namespace

band_judge::band_judge(int fft_size, const calibration& table)
    : d_size(fft_size), d_table(table)
{
}

const score_scale& band_judge::scale_for(const frame_header& header, int width)
{
    if (d_conditions != std::pair(header.averages, header.depth)) {
        d_conditions = {header.averages, header.depth};
        d_scales.clear();
    }
    const auto [entry, added] = d_scales.try_emplace(width);
    if (added)
        entry->second = d_table.at(header.averages, header.depth, d_size, width);
    return entry->second;
}

bool band_judge::hold(const channel& band,
                      const frame_header& header,
                      const judge_settings& settings,
                      bool busy)
{
    if (!settings.on_hold_s && !settings.off_hold_s)
        return busy;
    if (d_holds.size() > 8 * MAX_BANDS)
        d_holds.clear();
    auto& state = d_holds[{band.low_hz, band.high_hz, header.hop}];
    const double frame_s = header.sample_count / header.rate_hz;
    if (busy == state.reported_busy)
        state.contrary_since_s.reset();
    else if (!state.contrary_since_s)
        state.contrary_since_s = header.elapsed_s;
    const double contrary_s =
        header.elapsed_s + frame_s - state.contrary_since_s.value_or(header.elapsed_s);
    const double slack_s = 1e-3 * frame_s;
    if (busy ? contrary_s > settings.on_hold_s - slack_s
             : contrary_s > settings.off_hold_s + slack_s)
        state = {busy, {}};
    return state.reported_busy;
}

const verdicts& band_judge::judge(const std::vector<band_bins>& layout,
                                  const frame_header& header,
                                  const judge_settings& settings,
                                  const float* scores,
                                  const float* spectrum,
                                  const float* floor)
{
    auto& out = d_verdicts;
    out.state.assign(layout.size(), UNKNOWN);
    for (auto* values : {&out.probability, &out.power_db, &out.snr_db})
        values->assign(layout.size(), NAN);
    if (!scores)
        return out;

    d_terms.assign(scores, scores + d_size);
    d_floor.assign(floor, floor + d_size);
    d_without_dc.assign(spectrum, spectrum + d_size);
    const bool logits = d_table.pooled_by() == pooling::log_mean_exp;
    // Under a station on DC, the spike goes only if it stands well above the station.
    remove_dc(d_without_dc, logits && scores[d_size / 2] > 0 ? 30 : 2);
    remove_dc(d_floor);
    if (logits) {
        for (float& term : d_terms)
            term = std::clamp(term, -MAX_LOGIT, MAX_LOGIT);
        volk_32f_exp_32f(d_terms.data(), d_terms.data(), d_size);
        if (header.floor != floor_source::baseline)
            bridge_floor(scores, d_without_dc.data(), d_floor);
    }

    for (size_t b = 0; b < layout.size(); b++) {
        const auto& band = layout[b];
        if (band.coverage <= 0)
            continue;
        const double mean = sum_of(d_terms.data() + band.first, band.count) / band.count;
        const double score = logits ? std::log(mean) : mean;
        const auto& scale = scale_for(header, band.count);
        // The hops that share a band share its false alarms too.
        const bool looks_busy = score > scale.threshold(settings.pfa * band.coverage);
        const bool busy = hold(band.band, header, settings, looks_busy);
        if (!std::isfinite(score) || (!busy && !band.may_be_free))
            continue;
        const auto sum = [&](const float* bins) {
            return sum_between(bins, d_size, band.low, band.high);
        };
        out.state[b] = busy ? BUSY : FREE;
        out.probability[b] = scale.probability(score);
        // In a sweep, the DC spike would pass for a station at every hop.
        const float* heard = header.hop >= 0 ? d_without_dc.data() : spectrum;
        out.power_db[b] = decibels(sum(heard) * header.rate_hz / d_size);
        out.snr_db[b] = decibels(
            std::max(sum(d_without_dc.data()) / sum(d_floor.data()) - 1, MIN_SNR));
    }
    return out;
}

} // namespace gr::specsense
