// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/specsense/api.h>

#include <string>
#include <utility>
#include <vector>

namespace gr::specsense
{

constexpr int MAX_BANDS = 16384;

struct channel {
    double low_hz;
    double high_hz;
    std::string name;
};

//! Which bands to report: the channels if any, else the raster if any, else equal bands.
struct SPECSENSE_API band_plan {
    int equal_bands = 16;
    double raster_width_hz = 0;
    double raster_anchor_hz = 0; //!< The centre of one channel
    std::vector<channel> channels;
    std::vector<std::pair<double, double>> ignored_hz;

    //! Every listed channel, or those equal or raster bands that lie within the span.
    std::vector<channel> bands_at(double center_hz, double rate_hz) const;
};

} // namespace gr::specsense
