// SPDX-License-Identifier: GPL-3.0-or-later
#include "planes.h"
#include "cells.h"
#include "fast_math.h"
#include "support.h"
#include <gnuradio/specsense/feature_extractor.h>

namespace gr::specsense
{
namespace
{

// Stored models name these, so a plane may be added but never changed.
enum plane_index {
    FRAME_OVER_QUIET,
    RECENT_OVER_QUIET,
    LASTING_OVER_QUIET,
    FRAME_OVER_FLOOR,
    QUIET_OVER_FLOOR,
    QUIET_OVER_TREND,
    QUIET_OVER_MIRROR,
    FRAME_OVER_MIRROR,
    FRAME_LEVEL,
    QUIET_LEVEL,
    DC_NEARNESS,
    QUIET_OVER_NOISE,
    NARROW_PEAK,
    WIDE_PEAK,
    SPAN_PEAK,
};

constexpr float UNITS_PER_NEPER = 1 / (20 * NEPERS_PER_DB);

inline float deviation(float averages)
{
    return std::sqrt(1 / averages + SHAPE_TOLERANCE * SHAPE_TOLERANCE);
}

VECTORISED void
frame_excess(const float* frame, const float* floor, float* out, int size, float averages)
{
    const float scale = 1 / deviation(averages);
    for (int k = 0; k < size; k++)
        out[k] = squash(std::min((frame[k] / floor[k] - 1) * scale, 1e15f));
}

//! `out` comes holding the reference.
VECTORISED void quiet_log_excess(const float* __restrict quiet,
                                 const float* __restrict count,
                                 float* __restrict out,
                                 int size,
                                 float averages)
{
    for (int k = 0; k < size; k++)
        out[k] = squash(fast_log(quiet[k] / out[k]) /
                        deviation(averages * std::max(count[k], 1.0f)));
}

VECTORISED void quiet_excess(const float* __restrict quiet,
                             const float* __restrict count,
                             const float* __restrict floor,
                             float* __restrict out,
                             int size,
                             float averages)
{
    for (int k = 0; k < size; k++) {
        const float scale = 1 / deviation(averages * std::max(count[k], 1.0f));
        out[k] = squash(std::min((quiet[k] / floor[k] - 1) * scale, 1e15f));
    }
}

VECTORISED void log_ratio(const float* __restrict power, float* __restrict out, int size)
{
    for (int k = 0; k < size; k++)
        out[k] = UNITS_PER_NEPER * fast_log(power[k] / out[k]);
}

VECTORISED void nearness(float* out, int size)
{
    for (int k = 0; k < size; k++)
        out[k] = 2.0f / (2 + std::abs(k - size / 2));
}

VECTORISED void
squashed_cells(std::vector<float> cells, float scale, int size, float* out)
{
    for (float& cell : cells)
        cell = squash(scale * cell);
    spread_cells(cells.data(), size, out);
}

void mirror(const std::vector<float>& power, float* out)
{
    // With an even size, the first bin is its own image.
    const int first = power.size() % 2 == 0;
    out[0] = power[0];
    std::reverse_copy(power.begin() + first, power.end(), out + first);
}

} // namespace

const std::vector<std::string>& plane_names()
{
    static const std::vector<std::string> names = {"frame_over_quiet",
                                                   "recent_over_quiet",
                                                   "lasting_over_quiet",
                                                   "frame_over_floor",
                                                   "quiet_over_floor",
                                                   "quiet_over_trend",
                                                   "quiet_over_mirror",
                                                   "frame_over_mirror",
                                                   "frame_level",
                                                   "quiet_level",
                                                   "dc_nearness",
                                                   "quiet_over_noise",
                                                   "narrow_peak",
                                                   "wide_peak",
                                                   "span_peak"};
    return names;
}

void write_plane(int plane, const plane_sources& sources, float* out)
{
    auto& memory = sources.reference;
    const float averages = sources.averages / square(memory.spread());
    const int size = memory.frame.size();
    const float *frame = memory.frame.data(), *quiet = memory.quiet.data();
    const float *count = memory.count.data(), *floor = memory.floor.data();
    switch (plane) {
    case FRAME_OVER_QUIET:
        std::copy_n(memory.rise.data(), size, out);
        break;
    case RECENT_OVER_QUIET:
        std::copy_n(memory.recent.data(), size, out);
        break;
    case LASTING_OVER_QUIET:
        std::copy_n(memory.lasting.data(), size, out);
        break;
    case FRAME_OVER_FLOOR:
        frame_excess(frame, floor, out, size, averages);
        break;
    case QUIET_OVER_FLOOR:
        quiet_excess(quiet, count, floor, out, size, averages);
        break;
    case QUIET_OVER_TREND:
        memory.shape.trend(out);
        quiet_log_excess(quiet, count, out, size, averages);
        break;
    case QUIET_OVER_MIRROR:
        mirror(memory.quiet, out);
        quiet_log_excess(quiet, count, out, size, averages);
        break;
    case FRAME_OVER_MIRROR:
        mirror(memory.frame, out);
        log_ratio(frame, out, size);
        break;
    case FRAME_LEVEL:
    case QUIET_LEVEL:
        std::fill_n(out, size, std::exp(memory.shape.log_level()));
        log_ratio(plane == FRAME_LEVEL ? frame : quiet, out, size);
        break;
    case DC_NEARNESS:
        nearness(out, size);
        break;
    case QUIET_OVER_NOISE:
        std::copy_n(memory.bridged_floor.data(), size, out);
        log_ratio(quiet, out, size);
        break;
    case NARROW_PEAK:
    case WIDE_PEAK:
        squashed_cells(plane == NARROW_PEAK ? sources.slices.narrow_peak
                                            : sources.slices.wide_peak,
                       1 / memory.spread(),
                       size,
                       out);
        break;
    case SPAN_PEAK:
        spread_cells(sources.slices.span_peak.data(), size, out);
        for (int k = 0; sources.peak_offset && k < size; k++)
            out[k] = std::max(out[k] + sources.peak_offset, std::min(out[k], 0.0f));
        break;
    }
}

} // namespace gr::specsense
