// SPDX-License-Identifier: GPL-3.0-or-later
#include "signal_pdu.h"
#include "entries.h"
#include "occupancy_pdu.h"

namespace gr::specsense
{
namespace
{

// A signal lies in a channel if they share this much of the narrower one.
constexpr double LEAST_SHARED = 0.5;

pmt::pmt_t decibels(double power)
{
    return power > 0 && std::isfinite(power) ? pmt::from_double(10 * std::log10(power))
                                             : pmt::PMT_NIL;
}

pmt::pmt_t utc_of(const instant& moment, const frame_header& frame)
{
    if (frame.clock == time_source::none)
        return pmt::PMT_NIL;
    const double past_s = frame.utc_fraction_s + (moment.elapsed_s - frame.elapsed_s);
    const double whole_s = std::floor(past_s);
    return pmt::make_tuple(pmt::from_uint64(frame.utc_seconds + int64_t(whole_s)),
                           pmt::from_double(past_s - whole_s));
}

} // namespace

channel_names::channel_names(const band_plan& plan)
{
    for (const auto& each : plan.channels)
        if (!each.name.empty()) {
            d_channels.push_back(each);
            d_widest_hz = std::max(d_widest_hz, each.high_hz - each.low_hz);
        }
    std::stable_sort(d_channels.begin(),
                     d_channels.end(),
                     [](const auto& a, const auto& b) { return a.low_hz < b.low_hz; });
}

pmt::pmt_t channel_names::at(double low_hz, double high_hz) const
{
    std::vector<pmt::pmt_t> found;
    auto each =
        std::partition_point(d_channels.begin(), d_channels.end(), [&](const auto& c) {
            return c.low_hz < low_hz - d_widest_hz;
        });
    for (; each != d_channels.end() && each->low_hz < high_hz; ++each) {
        const double shared_hz =
            std::min(high_hz, each->high_hz) - std::max(low_hz, each->low_hz);
        if (shared_hz >=
            LEAST_SHARED * std::min(high_hz - low_hz, each->high_hz - each->low_hz))
            found.push_back(pmt::intern(each->name));
    }
    return vector_of(found);
}

pmt::pmt_t signal_entries(const signal_news& news,
                          const channel_names& names,
                          const level_scale& levels)
{
    static const pmt::pmt_t phases[] = {pmt::intern("begin"),
                                        pmt::intern("update"),
                                        pmt::intern("end"),
                                        pmt::intern("merged")};
    const int64_t first = std::max<int64_t>(std::llround(news.start.sample), 0);
    const int64_t count = std::max<int64_t>(std::llround(news.end.sample) - first, 1);
    auto dict = pmt::make_dict();
    const double center_hz = (news.low_hz + news.high_hz) / 2;
    if (levels.gives_dbm()) {
        const double power_db = 10 * std::log10(news.power);
        if (const double field = power_db + levels.to_field(center_hz);
            std::isfinite(field))
            ADD(dict, "field_dbuv_m", pmt::from_double(field));
        if (const double dbm = power_db + levels.to_dbm(center_hz); std::isfinite(dbm))
            ADD(dict, "power_dbm", pmt::from_double(dbm));
    }
    if (!std::isnan(news.frame.gain_db))
        ADD(dict, "gain_db", gain_of(news.frame));
    ADD(dict, "channels", names.at(news.low_hz, news.high_hz));
    ADD(dict, "rate_hz", pmt::from_double(news.frame.rate_hz));
    ADD(dict, "tuned_hz", pmt::from_double(news.frame.center_hz));
    ADD(dict, "peak_snr_db", decibels(news.peak_snr));
    ADD(dict, "snr_db", decibels(news.snr));
    ADD(dict, "power_db", decibels(news.power));
    ADD(dict, "bandwidth_hz", pmt::from_double(news.high_hz - news.low_hz));
    ADD(dict, "center_hz", pmt::from_double(center_hz));
    ADD(dict, "high_hz", pmt::from_double(news.high_hz));
    ADD(dict, "low_hz", pmt::from_double(news.low_hz));
    ADD(dict, "sample_count", pmt::from_uint64(count));
    ADD(dict, "sample_start", pmt::from_uint64(first));
    ADD(dict, "step_s", pmt::from_double(news.step_s));
    ADD(dict,
        "duration_s",
        pmt::from_double(std::max(news.end - news.start, 1 / news.frame.rate_hz)));
    ADD(dict, "elapsed_s", pmt::from_double(news.start.elapsed_s));
    ADD(dict, "time", utc_of(news.start, news.frame));
    ADD(dict, "phase", phases[int(news.phase)]);
    ADD(dict, "id", pmt::from_long(news.id));
    return dict;
}

} // namespace gr::specsense
