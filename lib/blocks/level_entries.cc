// SPDX-License-Identifier: GPL-3.0-or-later
#include "level_entries.h"
#include "entries.h"

namespace gr::specsense
{
namespace
{

pmt::pmt_t sum(std::vector<float> levels_db, const std::vector<float>& offsets_db)
{
    for (size_t i = 0; i < levels_db.size(); i++)
        levels_db[i] += offsets_db[i];
    return pmt::init_f32vector(levels_db.size(), levels_db);
}

} // namespace

void level_entries::tune(const level_scale& scale,
                         const std::vector<band_bins>& layout,
                         const frame_header& tuning,
                         int spectrum_bins)
{
    *this = {};
    d_gives_field = scale.gives_field();
    for (const auto& place : layout) {
        const double center_hz = (place.band.low_hz + place.band.high_hz) / 2;
        d_to_dbm.push_back(scale.to_dbm(center_hz));
        d_to_field.push_back(scale.to_field(center_hz));
    }
    for (int part = 0; part < spectrum_bins; part++)
        d_spectrum_to_dbm.push_back(scale.to_dbm(
            tuning.center_hz + ((part + 0.5) / spectrum_bins - 0.5) * tuning.rate_hz));
}

pmt::pmt_t level_entries::added_to(pmt::pmt_t dict,
                                   const std::vector<float>& power_db,
                                   const std::vector<float>& spectrum_db) const
{
    if (!spectrum_db.empty())
        ADD(dict, "spectrum_dbm", sum(spectrum_db, d_spectrum_to_dbm));
    if (d_gives_field)
        ADD(dict, "field_dbuv_m", sum(power_db, d_to_field));
    ADD(dict, "power_dbm", sum(power_db, d_to_dbm));
    return dict;
}

} // namespace gr::specsense
