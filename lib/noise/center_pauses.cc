// SPDX-License-Identifier: GPL-3.0-or-later
#include "center_pauses.h"
#include "cells.h"
#include "statistics.h"

namespace gr::specsense
{
namespace
{

// A hump is the cells around the centre that are 3 dB up, as far as flicker noise
// reaches.
constexpr float HUMP_RATIO = 2, REACH_SHARE = 0.08f;
// Narrower noise fades as a whole, and so does what a wandering gain leaves of DC.
constexpr float LEAST_HUMP_BINS = 4;
// The quietest fifth of the slices of noise lie 1.4 deviations under the mean.
constexpr float PAUSED_SHARE = 0.2f, PAUSE_SIGMAS = -2.75f, AT_FLOOR_RATIO = 1.5f;
// Noise still seems to pause now and then. With this lead over the frames in which it did
// not, none of 300 simulated receivers with high humps had its hump taken for packets.
constexpr int ENOUGH_FRAMES = 4;

struct hump {
    int first, end; //!< Cells
    float bins = 0; //!< As many equal ones as its power is spread over

    int cells() const { return end - first; }
};

hump hump_of(const quiet_spectrum& usual)
{
    const auto is_raised = [&](int cell) {
        float sum = 0;
        for (int k = CELL_BINS * cell; k < CELL_BINS * (cell + 1); k++)
            sum += usual.quiet[k] / usual.bridged_floor[k];
        return sum > HUMP_RATIO * CELL_BINS;
    };
    const int cells = cell_count(usual.quiet.size()), reach = REACH_SHARE * cells;
    hump found{cells / 2, cells / 2};
    while (found.first > cells / 2 - reach && is_raised(found.first - 1))
        found.first--;
    while (found.end < cells / 2 + reach && is_raised(found.end))
        found.end++;
    found.bins =
        effective_bins(&usual.quiet[CELL_BINS * found.first], CELL_BINS * found.cells());
    return found;
}

//! With one cell more on either side, where a signal has its skirts.
void level_out(quiet_spectrum& usual, const hump& raised, float ratio, float averages)
{
    std::vector<float> factors(usual.quiet.size(), 1);
    for (int k = CELL_BINS * (raised.first - 1); k < CELL_BINS * (raised.end + 1); k++)
        factors[k] = std::min(ratio * usual.bridged_floor[k] / usual.quiet[k], 1.0f);
    usual.lower_by(factors.data(), averages);
}

} // namespace

void center_pauses::read(const float* slices,
                         const float* spectrum,
                         const frame_header& header,
                         floor_tracker& tracker)
{
    auto& usual = *tracker.usual();
    const slicing rows{int(header.fft_count)};
    const int size = usual.quiet.size(), cells = cell_count(size);
    const int paused = PAUSED_SHARE * rows.count();
    const auto raised = hump_of(usual);
    if (raised.bins < LEAST_HUMP_BINS || !paused)
        return;

    std::vector<float> noise(size), floor(cells), mean(cells);
    tracker.noise(noise.data());
    cell_means(noise.data(), size, floor.data());
    cell_means(spectrum, size, mean.data());
    // Each slice's power over the frame's, and over the floor.
    std::vector<std::pair<float, float>> levels(rows.count());
    for (int s = 0; s < rows.count(); s++)
        for (int c = raised.first; c < raised.end; c++) {
            const float power = slices[(s + 1) * cells + c] / raised.cells();
            levels[s].first += power / std::max(mean[c], floor[c]);
            levels[s].second += power / floor[c];
        }
    std::nth_element(levels.begin(), levels.begin() + paused, levels.end());
    float over_mean = 0, over_floor = 0;
    for (int s = 0; s < paused; s++) {
        over_mean += levels[s].first / paused;
        over_floor += levels[s].second / paused;
    }

    const float deviation =
        std::sqrt(noise_variance(rows.averages(0, header.averages), raised.bins));
    const bool pauses = over_floor < AT_FLOOR_RATIO &&
                        over_mean < noise_quantile(deviation, PAUSE_SIGMAS);
    d_paused_frames = std::max(d_paused_frames + (pauses ? 1 : -1), 0);
    if (d_paused_frames >= ENOUGH_FRAMES) {
        level_out(usual, raised, std::max(over_floor, 1.0f), header.averages);
        d_paused_frames = 0;
    }
}

} // namespace gr::specsense
