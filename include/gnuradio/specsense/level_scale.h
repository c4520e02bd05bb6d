// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/specsense/api.h>

#include <cmath>
#include <optional>
#include <vector>

namespace gr::specsense
{

//! A level in dB against frequency: straight between its points, and NaN far outside.
struct SPECSENSE_API level_curve {
    std::vector<double> hz; //!< Ascending. If empty, the one level holds everywhere
    std::vector<double> db;
    double gain_db = NAN; //!< The receiver's, if the curve states one

    double at(double frequency_hz) const;
};

//! Turns dBFS into dBm and field strength. It gives NaN where it was told nothing.
class SPECSENSE_API level_scale
{
public:
    //! Gains that differ by no more than this are the same setting, rounded.
    static constexpr double SAME_GAIN_DB = 0.051;

    level_scale() = default;
    /*!
     * \param offsets dBm less dBFS, one curve for each gain. A curve that states no gain
     *        holds at the first gain that is set, and at no other.
     * \param antenna_factor in dB/m
     */
    level_scale(std::vector<level_curve> offsets,
                std::optional<level_curve> antenna_factor);

    bool gives_dbm() const { return !d_offsets.empty(); }
    bool gives_field() const { return d_antenna_factor.has_value(); }

    /*!
     * NaN is a gain that is not known. Throws if there is no curve for the first gain,
     * since a whole run would then have no level. At a later one, levels are NaN.
     */
    void set_gain(double gain_db);
    //! What to add to dBFS for dBm.
    double to_dbm(double frequency_hz) const;
    //! What to add to dBFS for dB(uV/m).
    double to_field(double frequency_hz) const;

private:
    int curve_at(double gain_db) const;
    [[noreturn]] void refuse(double gain_db) const;

    std::vector<level_curve> d_offsets;
    std::optional<level_curve> d_antenna_factor;
    bool d_has_gain = false;
    int d_curve = -1;
};

} // namespace gr::specsense
