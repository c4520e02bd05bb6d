// SPDX-License-Identifier: GPL-3.0-or-later
#include "band_judge.h"
#include "band_power.h"
#include "statistics.h"

#include <volk/volk.h>

namespace gr::specsense
{
namespace
{

constexpr float MAX_LOGIT = 60; // Its exponential still fits a float
// 6 dB: more than a floor that is estimated can be out by, and less than a usable signal.
constexpr double MOST_FREE_SNR = 4;
// Noise never raises a band by 10 dB. There the model only has to tell a transmitter from
// another's skirts, however rare the false alarms that were asked for.
constexpr double CLEAR_SNR = 10, CLEAR_PFA = 0.01;
// A receiver's weak spurs reach 2.4 times the floor. A line far above that is as clear.
constexpr float SPUR_RATIO = 2.4f, CLEAR_LINE_SIGMAS = 4;
constexpr float FILLED_RATIO =
    1.8f;                    // 2.5 dB: more than a floor that is carried is out by
constexpr int EDGE_BINS = 2; // A neighbour's window leaks this far
// With 3 dB left over, a band is free only if the model is sure that no transmitter is
// there.
constexpr double DOUBTFUL_SNR = 2, DOUBTFUL_PFA = 0.1;
// An excess is measured if noise, or an error in the floor, gives it in under 3% of
// frames.
constexpr float MEASURABLE_SIGMAS = 2;
// A slice can hold no more than all of a frame's power, so under this none holds a
// packet.
constexpr double LEAST_PACKET_SNR = 10.0 / MAX_SLICES;

// The strongest product, a square wave's third harmonic, has a ninth of its source's
// power.
constexpr float CLIPPING_SOURCE_SHARE = 0.2f;

// A floor of a few frames cannot tell a faint signal from ripple, of which real receivers
// have up to 1.2 dB. They then pass the threshold at about ten times the rate.
constexpr float NEW_FLOOR_FRAMES = 6, RIPPLE_SNR = 0.32f, NEW_FLOOR_SHARE = 0.1f;
constexpr float LINE_SIGMAS = 5; // No bin of noise stands this high, nor any of ripple

float peak_of(const float* bins, int count)
{
    return *std::max_element(bins, bins + count);
}

float decibels(double power) { return 10 * std::log10(std::max(power, 1e-300)); }

//! A line within the band, and not a neighbour's edge.
bool has_clear_line(const band_bins& band, const frame_inputs& frame)
{
    if (band.count <= 2 * EDGE_BINS)
        return false;
    const float* bins = frame.spectrum + band.first;
    const float* peak = std::max_element(bins + EDGE_BINS, bins + band.count - EDGE_BINS);
    const float deviation = std::sqrt(noise_variance(frame.header.averages, 1));
    return *peak > SPUR_RATIO * noise_quantile(deviation, CLEAR_LINE_SIGMAS) *
                       frame.floor[peak - frame.spectrum] &&
           *peak > SPUR_RATIO * std::max(bins[0], bins[band.count - 1]);
}

//! Its edges have shown such a signal to be one, so only noise has to be ruled out.
bool is_clearly_filled(const band_bins& band, const frame_inputs& frame, double snr)
{
    const float deviation = std::sqrt(noise_variance(frame.header.averages, band.count));
    return 1 + snr > FILLED_RATIO * noise_quantile(deviation, CLEAR_LINE_SIGMAS);
}

bool may_be_ripple(const band_bins& band, const frame_inputs& frame, double snr)
{
    if (frame.header.depth > NEW_FLOOR_FRAMES || snr > RIPPLE_SNR)
        return false;
    const float deviation = std::sqrt(noise_variance(frame.header.averages, 1));
    const float line = (1 + RIPPLE_SNR) * noise_quantile(deviation, LINE_SIGMAS);
    for (int k = band.first; k < band.first + band.count; k++)
        if (frame.spectrum[k] > line * frame.floor[k])
            return false;
    return true;
}

//! Why a band in which the model finds nothing is not free, or none.
band_reason doubt_of(const band_bins& band, const frame_inputs& frame, double snr)
{
    switch (frame.header.doubt) {
    case frame_doubt::floor_rise:
        return band_reason::floor_rise;
    case frame_doubt::gain_dip:
        return band_reason::gain_dip;
    case frame_doubt::overload:
        return band_reason::overload;
    case frame_doubt::impulses:
        return band_reason::impulses;
    case frame_doubt::none:
        break;
    }
    if (!(snr <= MOST_FREE_SNR))
        return frame.header.plateau ? band_reason::plateau
                                    : band_reason::unexplained_power;
    if (frame.slices && snr > LEAST_PACKET_SNR && band_slices(frame, band).has_packet())
        return band_reason::unexplained_power;
    return band.may_be_free ? band_reason::none : band_reason::out_of_span;
}

} // namespace

sensing_mode mode_of(const frame_header& header)
{
    if (header.floor == floor_source::baseline)
        return sensing_mode::baseline;
    if (header.floor == floor_source::sweep)
        return sensing_mode::sweep;
    return header.fixed_gain ? sensing_mode::fixed_gain : sensing_mode::estimated;
}

const score_scale& band_judge::scale_for(const frame_inputs& frame, int width)
{
    const auto& header = frame.header;
    const auto conditions = std::tuple(header.averages, header.depth, mode_of(header));
    if (d_conditions != conditions) {
        d_conditions = conditions;
        d_scales.clear();
    }
    const auto [entry, added] = d_scales.try_emplace(width);
    if (added)
        entry->second =
            d_table.at(header.averages, header.depth, frame.size, width, mode_of(header));
    return entry->second;
}

const verdicts& band_judge::judge(const std::vector<band_bins>& layout,
                                  const frame_inputs& frame,
                                  const judge_settings& settings)
{
    auto& out = d_verdicts;
    out.state.assign(layout.size(), UNKNOWN);
    out.reason.assign(layout.size(), band_reason::unobserved);
    for (auto* values : {&out.probability, &out.power_db, &out.snr_db, &out.airtime})
        values->assign(layout.size(), NAN);
    if (!frame.scores)
        return out;

    d_terms.assign(frame.scores, frame.scores + frame.size);
    if (d_table.pooled_by() == pooling::log_mean_exp) {
        for (float& term : d_terms)
            term = std::clamp(term, -MAX_LOGIT, MAX_LOGIT);
        volk_32f_exp_32f(d_terms.data(), d_terms.data(), frame.size);
    }
    if (frame.header.doubt == frame_doubt::overload)
        d_peak = peak_of(frame.spectrum, frame.size);
    if (d_holds.size() > 8 * MAX_BANDS)
        d_holds.clear();
    for (size_t b = 0; b < layout.size(); b++) {
        const auto& band = layout[b];
        if (band.ignored)
            out.reason[b] = band_reason::ignored;
        else if (!(band.coverage > 0))
            out.reason[b] = band_reason::out_of_span;
        else if (band.too_narrow)
            out.reason[b] = band_reason::too_narrow;
        else
            judge_band(b, band, frame, settings);
    }
    return out;
}

void band_judge::judge_band(size_t index,
                            const band_bins& band,
                            const frame_inputs& frame,
                            const judge_settings& settings)
{
    const auto& header = frame.header;
    const double bin_hz = header.rate_hz / frame.size;
    const double power =
        bin_hz * sum_between(frame.spectrum, frame.size, band.low, band.high);
    const double noise =
        bin_hz * sum_between(frame.floor, frame.size, band.low, band.high);
    const double snr = power / noise - 1;

    const double mean = sum_of(d_terms.data() + band.first, band.count) / band.count;
    const double score =
        d_table.pooled_by() == pooling::log_mean_exp ? std::log(mean) : mean;
    const auto& scale = scale_for(frame, band.count);
    // The hops that share a band share its false alarms too.
    const double pfa = settings.pfa * band.coverage;
    bool looks_busy = score > scale.threshold(pfa);
    if (!looks_busy && !header.plateau && score > scale.threshold(CLEAR_PFA))
        looks_busy = snr > CLEAR_SNR || has_clear_line(band, frame) ||
                     (header.filled && is_clearly_filled(band, frame, snr));
    // Clipping makes lines that look just like stations.
    if (header.doubt == frame_doubt::overload && power < header.distortion_power)
        looks_busy &= peak_of(frame.spectrum + band.first, band.count) >
                      CLIPPING_SOURCE_SHARE * d_peak;
    auto reason = looks_busy ? band_reason::none : doubt_of(band, frame, snr);
    if (!looks_busy && reason == band_reason::none && snr > DOUBTFUL_SNR &&
        score > scale.threshold(DOUBTFUL_PFA))
        reason = band_reason::unexplained_power;
    if (looks_busy && may_be_ripple(band, frame, snr) &&
        score <= scale.threshold(NEW_FLOOR_SHARE * pfa)) {
        looks_busy = false;
        reason = band_reason::new_floor;
    }

    bool busy = looks_busy;
    if (settings.on_hold_s || settings.off_hold_s) {
        auto& hold = d_holds[{band.band.low_hz, band.band.high_hz, header.hop}];
        if (reason == band_reason::none || reason == band_reason::out_of_span)
            hold.observe(looks_busy,
                         header.sample_count / header.rate_hz,
                         settings.on_hold_s,
                         settings.off_hold_s);
        busy = hold.is_busy() &&
               (reason == band_reason::none || reason == band_reason::out_of_span);
        if (busy)
            reason = band_reason::none;
        else if (looks_busy && doubt_of(band, frame, snr) != band_reason::none)
            reason = band_reason::on_hold;
    }

    auto& out = d_verdicts;
    out.reason[index] = reason;
    if (reason != band_reason::none)
        return;
    out.state[index] = busy ? BUSY : FREE;
    out.probability[index] = scale.probability(score);
    out.power_db[index] = decibels(power);
    const float variance =
        noise_variance(header.averages, std::max(1.0, band.high - band.low));
    if (snr > MEASURABLE_SIGMAS * std::sqrt(variance + square(2 * SHAPE_TOLERANCE)))
        out.snr_db[index] = decibels(snr);
    out.airtime[index] = busy;
    if (busy && looks_busy && frame.slices)
        out.airtime[index] = band_slices(frame, band).airtime();
}

} // namespace gr::specsense
