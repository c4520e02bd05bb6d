// SPDX-License-Identifier: GPL-3.0-or-later
#include "occupancy_pdu.h"
#include "entries.h"

#include <utility>

namespace gr::specsense
{
namespace
{

pmt::pmt_t floats(const std::vector<float>& values)
{
    return pmt::init_f32vector(values.size(), values);
}

const char* unknown_reason(uint32_t flags, const char* unjudged)
{
    return flags & SETTLING     ? "settling"
           : flags & CUT_SHORT  ? "cut_short"
           : flags & NOT_FINITE ? "not_finite"
           : flags & DEAD       ? "dead_input"
           : flags & REAL       ? "real_input"
                                : unjudged;
}

pmt::pmt_t band_reasons(const verdicts& bands, const pmt::pmt_t& frame_reason)
{
    static const pmt::pmt_t names[] = {pmt::PMT_NIL,
                                       pmt::PMT_NIL,
                                       pmt::intern("ignored"),
                                       pmt::intern("out_of_span"),
                                       pmt::intern("unexplained_power"),
                                       pmt::intern("plateau"),
                                       pmt::intern("floor_rise"),
                                       pmt::intern("gain_dip"),
                                       pmt::intern("overload"),
                                       pmt::intern("impulses"),
                                       pmt::intern("on_hold"),
                                       pmt::intern("too_narrow"),
                                       pmt::intern("new_floor")};
    auto reasons = pmt::make_vector(bands.reason.size(), frame_reason);
    for (size_t b = 0; b < bands.reason.size(); b++)
        if (bands.reason[b] != band_reason::unobserved)
            pmt::vector_set(reasons, b, names[int(bands.reason[b])]);
    return reasons;
}

} // namespace

pmt::pmt_t gain_of(const frame_header& header)
{
    // The header holds a float, in which 29.7 would read 29.70000076.
    return std::isnan(header.gain_db)
               ? pmt::PMT_NIL
               : pmt::from_double(std::round(header.gain_db * 1e4) / 1e4);
}

void steady_entries::tune(const std::vector<band_bins>& layout,
                          const frame_header& tuning)
{
    std::vector<double> low_hz, high_hz;
    std::vector<int32_t> indices;
    std::vector<float> coverage;
    auto names = pmt::make_vector(layout.size(), pmt::PMT_NIL);
    bool named = false;
    for (const auto& place : layout) {
        pmt::vector_set(names, low_hz.size(), pmt::intern(place.band.name));
        named |= !place.band.name.empty();
        low_hz.push_back(place.band.low_hz);
        high_hz.push_back(place.band.high_hz);
        indices.push_back(place.index);
        coverage.push_back(place.coverage);
    }
    auto dict = pmt::make_dict();
    if (tuning.hop >= 0) {
        ADD(dict, "coverage", floats(coverage));
        ADD(dict, "channel", pmt::init_s32vector(indices.size(), indices));
        ADD(dict, "hop", pmt::from_long(tuning.hop));
    }
    if (named)
        ADD(dict, "name", names);
    ADD(dict, "high_hz", pmt::init_f64vector(high_hz.size(), high_hz));
    ADD(dict, "low_hz", pmt::init_f64vector(low_hz.size(), low_hz));
    if (tuning.usable_share < 1)
        ADD(dict,
            "usable_hz",
            pmt::from_double(std::round(tuning.usable_share * tuning.rate_hz)));
    ADD(dict, "rate_hz", pmt::from_double(tuning.rate_hz));
    ADD(dict, "center_hz", pmt::from_double(tuning.center_hz));
    d_tuning = dict;
    d_values.reset();
}

const pmt::pmt_t& steady_entries::of(const frame_header& header, uint64_t dropped_frames)
{
    static const pmt::pmt_t floor_sources[] = {
        pmt::intern("estimated"), pmt::intern("sweep"), pmt::intern("baseline")};
    static const pmt::pmt_t clocks[] = {
        pmt::PMT_NIL, pmt::intern("stream"), pmt::intern("host")};
    const values now{std::isnan(header.gain_db) ? INFINITY
                                                : header.gain_db, // NaN equals nothing
                     dropped_frames,
                     header.gap_count,
                     header.clipped_fraction,
                     header.floor,
                     header.clock,
                     header.sample_count};
    if (std::exchange(d_values, now) == now)
        return d_all;
    d_all = d_tuning;
    ADD(d_all, "gain_db", gain_of(header));
    ADD(d_all, "dropped_frames", pmt::from_uint64(dropped_frames));
    ADD(d_all, "gaps", pmt::from_uint64(header.gap_count));
    ADD(d_all, "clipped_fraction", pmt::from_double(header.clipped_fraction));
    ADD(d_all, "floor_source", floor_sources[int(header.floor)]);
    ADD(d_all, "clock", clocks[int(header.clock)]);
    ADD(d_all, "sample_count", pmt::from_uint64(header.sample_count));
    return d_all;
}

pmt::pmt_t occupancy_pdu(pmt::pmt_t dict,
                         const frame_header& header,
                         const verdicts& bands,
                         const char* unjudged,
                         const std::vector<float>& spectrum_db)
{
    const auto probability = floats(bands.probability);
    if (!spectrum_db.empty())
        ADD(dict, "spectrum_db", floats(spectrum_db));
    if (header.hop >= 0)
        ADD(dict, "sweep", pmt::from_long(header.sweep));
    auto frame_reason = pmt::PMT_NIL;
    if (const char* reason = unknown_reason(header.flags, unjudged)) {
        frame_reason = pmt::intern(reason);
        ADD(dict, "unknown_reason", frame_reason);
    }
    if (std::count(bands.state.begin(), bands.state.end(), UNKNOWN))
        ADD(dict, "reason", band_reasons(bands, frame_reason));
    ADD(dict, "airtime", floats(bands.airtime));
    ADD(dict, "snr_db", floats(bands.snr_db));
    ADD(dict, "power_db", floats(bands.power_db));
    ADD(dict, "probability", probability);
    ADD(dict, "state", pmt::init_u8vector(bands.state.size(), bands.state));
    ADD(dict, "elapsed_s", pmt::from_double(header.elapsed_s));
    ADD(dict,
        "time",
        header.clock == time_source::none
            ? pmt::PMT_NIL
            : pmt::make_tuple(pmt::from_uint64(header.utc_seconds),
                              pmt::from_double(header.utc_fraction_s)));
    ADD(dict, "sample_start", pmt::from_uint64(header.sample_start));
    return pmt::cons(dict, probability);
}

} // namespace gr::specsense
