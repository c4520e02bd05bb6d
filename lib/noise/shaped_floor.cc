// SPDX-License-Identifier: GPL-3.0-or-later
#include "shaped_floor.h"
#include "bridging.h"
#include "fast_math.h"
#include "statistics.h"
#include "support.h"

#include <numeric>

namespace gr::specsense
{
namespace
{

constexpr int MAX_GROUPS = 128;
constexpr float OPENING_REACH = 0.08f; // Of the span, on either side
constexpr float TREND_REACH = 0.04f;
constexpr float TREND_CEILING = 1.5f * NEPERS_PER_DB;
// A guard gap is 3 bins that lie 3 dB under their group, by more than noise explains.
constexpr float GAP_DEPTH = 2, GAP_SIGMAS = -3.5f;
// The lowest of the few values in a gap is about this far under their mean.
constexpr float GAP_BIAS_SIGMAS = -1;
// Bridging expects a roll-off beyond this share of the span.
constexpr float USUAL_USABLE_SHARE = 0.85f;
constexpr int DC_NOTCH_BINS = 2; // Taking out DC takes some noise with it

//! Replaces each value by the extreme within reach, in passes that double their step.
template <typename Pick>
void sliding(std::vector<float>& values, int reach, std::vector<float>& padded, Pick pick)
{
    const int size = values.size(), window = 2 * reach + 1;
    padded.assign(reach, values.front());
    padded.insert(padded.end(), values.begin(), values.end());
    padded.insert(padded.end(), reach, values.back());
    for (int covered = 1; covered < window;) {
        const int step = std::min(covered, window - covered);
        for (int i = 0; i + step < size + 2 * reach; i++)
            padded[i] = pick(padded[i], padded[i + step]);
        covered += step;
    }
    std::copy_n(padded.begin(), size, values.begin());
}

VECTORISED void
means_of_three(const float* __restrict in, float* __restrict out, int size)
{
    for (int k = 1; k + 1 < size; k++)
        out[k] = (in[k - 1] + in[k] + in[k + 1]) / 3;
    out[0] = out[1];
    out[size - 1] = out[size - 2];
}

} // namespace

shaped_floor::shaped_floor(int fft_size, float usable_share)
    : d_size(fft_size), d_usable_share(usable_share),
      d_groups(std::min(MAX_GROUPS, fft_size / 2)), d_local(d_groups)
{
}

void shaped_floor::fit(const float* spectrum, const float* frames, float averages)
{
    open(spectrum, frames, averages);
    const int count = d_groups.size();
    const int stopped =
        d_usable_share < USUAL_USABLE_SHARE
            ? std::min<int>(std::ceil((1 - d_usable_share) / 2 * count), count / 2 - 1)
            : 0;
    const int outer = std::max(count / 5, stopped);
    d_scratch.assign(d_local.begin() + outer, d_local.end() - outer);
    d_level = quantile(d_scratch, 0.2f);
    d_bridged = d_local;
    // A passband that is known is no plateau, so the bridge may not rest beside it.
    std::fill_n(d_bridged.begin(), stopped, d_local[stopped]);
    std::fill_n(d_bridged.rbegin(), stopped, d_local[count - 1 - stopped]);
    d_plateau = bridge_wide_signals(d_bridged, d_deviation);
    for (int g = 0; g < stopped; g++)
        for (const int each : {g, count - 1 - g})
            d_bridged[each] = std::min(d_bridged[each], d_local[each]);
}

void shaped_floor::open(const float* spectrum, const float* frames, float averages)
{
    const int count = d_groups.size();
    float frame_sum = 0;
    for (int g = 0; g < count; g++) {
        const int first = part_start(g, count, d_size);
        const int end = part_start(g + 1, count, d_size);
        d_groups[g] = fast_log(std::accumulate(spectrum + first, spectrum + end, 0.0f) /
                               (end - first));
        frame_sum += frames[first];
    }
    box_smooth(d_groups, 1, d_local);
    d_deviation = std::sqrt(noise_variance(averages * std::max(1.0f, frame_sum / count),
                                           3.0f * d_size / count));

    // In a crowded band the floor shows only in the gaps, which a mean would smooth away.
    d_other.resize(d_size);
    means_of_three(spectrum, d_other.data(), d_size);
    std::fill_n(&d_other[d_size / 2 - DC_NOTCH_BINS], 2 * DC_NOTCH_BINS + 1, INFINITY);
    for (int g = 0; g < count; g++) {
        const auto lowest =
            std::min_element(&d_other[part_start(g, count, d_size)],
                             d_other.data() + part_start(g + 1, count, d_size));
        if (rough_log(GAP_DEPTH * *lowest) > d_local[g])
            continue;
        const float deviation = std::sqrt(noise_variance(
            averages * std::max(1.0f, frames[lowest - d_other.data()]), 3));
        if (GAP_DEPTH * *lowest <
            noise_quantile(deviation, GAP_SIGMAS) * std::exp(d_local[g]))
            d_local[g] = std::log(*lowest / noise_quantile(deviation, GAP_BIAS_SIGMAS)) -
                         d_deviation;
    }

    const int reach = std::ceil(OPENING_REACH * count);
    sliding(d_local, reach, d_scratch, [](float a, float b) { return std::min(a, b); });
    sliding(d_local, reach, d_scratch, [](float a, float b) { return std::max(a, b); });
    // The opening runs along the noise's troughs, about one deviation below its mean.
    for (float& value : d_local)
        value += d_deviation;
}

void shaped_floor::trend(float* bins)
{
    d_scratch.resize(d_groups.size());
    for (size_t g = 0; g < d_groups.size(); g++)
        d_scratch[g] = std::min(d_groups[g], d_local[g] + TREND_CEILING);
    const int reach = std::ceil(TREND_REACH * d_groups.size());
    box_smooth(d_scratch, reach, d_other);
    box_smooth(d_other, reach, d_scratch);
    spread(d_scratch, bins);
}

void shaped_floor::spread(const std::vector<float>& log_groups, float* bins) const
{
    const int count = log_groups.size();
    const auto centre = [&](int group) {
        return part_start(2 * group + 1, 2 * count, d_size);
    };
    float left = std::exp(log_groups[0]);
    std::fill_n(bins, centre(0), left);
    for (int g = 0; g + 1 < count; g++) {
        const float right = std::exp(log_groups[g + 1]);
        const int first = centre(g), length = centre(g + 1) - first;
        const float step = (right - left) / length;
        for (int i = 0; i < length; i++)
            bins[first + i] = left + step * (i + 0.5f);
        left = right;
    }
    std::fill(bins + centre(count - 1), bins + d_size, left);
}

} // namespace gr::specsense
