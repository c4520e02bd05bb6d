// SPDX-License-Identifier: GPL-3.0-or-later
#include "support.h"
#include <gnuradio/specsense/band_plan.h>

#include <cmath>

namespace gr::specsense
{

std::vector<channel> band_plan::bands_at(double center_hz, double rate_hz) const
{
    if (!channels.empty())
        return channels;
    double first_low_hz = center_hz - rate_hz / 2, width_hz = raster_width_hz;
    double count = equal_bands;
    if (width_hz > 0) {
        const double position = (first_low_hz - raster_anchor_hz) / width_hz + 0.5;
        const double first = std::ceil(position - 1e-6);
        count = std::floor(position + rate_hz / width_hz + 1e-6) - first;
        first_low_hz = raster_anchor_hz + (first - 0.5) * width_hz;
    } else {
        width_hz = rate_hz / equal_bands;
    }
    require(count <= MAX_BANDS,
            "{:.0f} bands are too many: the limit is {}",
            count,
            MAX_BANDS);
    std::vector<channel> bands;
    for (int b = 0; b < count; b++)
        bands.push_back(
            {first_low_hz + b * width_hz, first_low_hz + (b + 1) * width_hz, ""});
    return bands;
}

} // namespace gr::specsense
