// SPDX-License-Identifier: GPL-3.0-or-later
#include "support.h"
#include <gnuradio/specsense/level_scale.h>

namespace gr::specsense
{
namespace
{

// A curve's first and last levels hold this far beyond them, as a share of the frequency.
// So one carrier serves a band such as 433 MHz, and not the rest of a tuner's range.
constexpr double REACH_SHARE = 0.02;
// 1 mW in 50 ohms is sqrt(0.05) V.
constexpr double DBUV_AT_0_DBM = 106.99;

void check(const level_curve& curve)
{
    require(curve.db.size() == std::max<size_t>(curve.hz.size(), 1) &&
                std::is_sorted(curve.hz.begin(), curve.hz.end()),
            "a curve has one level, or one for each of its ascending frequencies");
}

} // namespace

double level_curve::at(double frequency_hz) const
{
    if (hz.empty())
        return db[0];
    const size_t above =
        std::upper_bound(hz.begin(), hz.end(), frequency_hz) - hz.begin();
    if (above == 0 || above == hz.size()) {
        const size_t end = above ? above - 1 : 0;
        return std::abs(frequency_hz - hz[end]) <= REACH_SHARE * hz[end] ? db[end] : NAN;
    }
    const double share = (frequency_hz - hz[above - 1]) / (hz[above] - hz[above - 1]);
    return db[above - 1] + share * (db[above] - db[above - 1]);
}

level_scale::level_scale(std::vector<level_curve> offsets,
                         std::optional<level_curve> antenna_factor)
    : d_offsets(std::move(offsets)), d_antenna_factor(std::move(antenna_factor))
{
    require(gives_dbm() || !gives_field(),
            "an antenna factor turns dBm into field strength: give a level offset too");
    std::for_each(d_offsets.begin(), d_offsets.end(), check);
    if (d_antenna_factor)
        check(*d_antenna_factor);
}

int level_scale::curve_at(double gain_db) const
{
    for (size_t c = 0; c < d_offsets.size(); c++) {
        const double own_db = d_offsets[c].gain_db;
        if (std::isnan(gain_db) ? std::isnan(own_db)
                                : std::abs(own_db - gain_db) <= SAME_GAIN_DB)
            return c;
    }
    return -1;
}

void level_scale::set_gain(double gain_db)
{
    if (!d_has_gain && d_offsets.size() == 1 && std::isnan(d_offsets[0].gain_db))
        d_offsets[0].gain_db = gain_db;
    d_curve = curve_at(gain_db);
    if (!d_has_gain && d_curve < 0 && gives_dbm())
        refuse(gain_db);
    d_has_gain = true;
}

void level_scale::refuse(double gain_db) const
{
    std::string gains;
    for (const auto& curve : d_offsets)
        if (!std::isnan(curve.gain_db))
            gains += fmt::format("{}{:g}", gains.empty() ? "" : ", ", curve.gain_db);
    throw std::invalid_argument(
        std::isnan(gain_db)
            ? fmt::format("the level offsets are for gains of {} dB, and the input "
                          "states no gain: give --recorded-gain, or a sensor's gain",
                          gains)
            : fmt::format("the level offsets are for gains of {} dB, not {:g}: use one "
                          "of those, or add this one with `specsense calibrate`",
                          gains,
                          gain_db));
}

double level_scale::to_dbm(double frequency_hz) const
{
    return d_curve < 0 ? NAN : d_offsets[d_curve].at(frequency_hz);
}

double level_scale::to_field(double frequency_hz) const
{
    if (!d_antenna_factor)
        return NAN;
    return to_dbm(frequency_hz) + DBUV_AT_0_DBM + d_antenna_factor->at(frequency_hz);
}

} // namespace gr::specsense
