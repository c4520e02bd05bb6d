// SPDX-License-Identifier: GPL-3.0-or-later
#include "lobes.h"
#include "key_timer.h"

namespace gr::specsense
{
namespace
{

// A lobe takes in the bins that may be busy, and is not cut at those that surely are.
constexpr double MAYBE_PFA = 0.01, SURE_PFA = 1e-3;
// A valley lies 8 dB under both sides. Within 3 dB of the floor it is a guard gap,
// whatever the model says: its scores are smoother than the spectrum.
constexpr double VALLEY_SHARE = 0.15, GUARD_SNR = 1;
// Higher up it may be a fade within one signal, unless the score dips as well.
constexpr float DOUBTED_SHARE = 0.7f;
constexpr int DOUBT_REACH_BINS = 16;
constexpr int LEAST_WINDOWS = 10; // In a run, or no gap between channels would show
constexpr double KNOWN_SHARE = 1.0 / 3;

//! A short packet is in few of the frame's FFTs, so its spectrum is rougher.
int smoothing_in(const frame_view& frame, bin_range run)
{
    const int least = frame.smoothing_bins(),
              most = std::min(run.size() / LEAST_WINDOWS, CELL_BINS);
    if (most <= least)
        return least;
    std::vector<power_step> steps;
    frame.steps(run, frame.watched(), steps);
    const double averages = frame.header().averages * frame.excess(run) / on_level(steps);
    return averages > 0 ? std::clamp(smoothing_for(std::max(averages, 1.0)), least, most)
                        : least;
}

void cut_at_valleys(frame_view& frame,
                    const known_bins& known,
                    bin_range run,
                    std::vector<bin_range>& out)
{
    const int width = smoothing_in(frame, run);
    const float sure = frame.threshold(SURE_PFA);
    const double least = frame.deviation(width);
    const float* scores = frame.scores();
    const auto is_doubted = [&](bin_range valley) {
        const auto around = valley.widened(DOUBT_REACH_BINS).within(run);
        const float sides =
            std::min(*std::max_element(scores + around.first, scores + valley.first + 1),
                     *std::max_element(scores + valley.end - 1, scores + around.end));
        return scores[valley.first + width / 2] < std::max(sure, DOUBTED_SHARE * sides);
    };
    double peak = 0, valley_snr = INFINITY;
    bin_range valley;
    int first = run.first;
    for (int k = run.first; k + width <= run.end; k++) {
        const bin_range bins{k, k + width};
        const double snr = frame.snr(bins);
        if (std::max(valley_snr, least) < VALLEY_SHARE * std::min(peak, snr)) {
            const bool borders_known =
                !known.hold(valley) &&
                (known.hold({first, valley.first}) ||
                 known.hold({valley.end, std::min(bins.end + CELL_BINS, run.end)}));
            if (valley_snr < GUARD_SNR || borders_known || is_doubted(valley)) {
                out.push_back({first, valley.first});
                first = valley.end;
            }
            peak = 0;
        }
        if (snr > peak) {
            peak = snr;
            valley_snr = INFINITY;
        } else if (snr < valley_snr && k > first) {
            valley = bins;
            valley_snr = snr;
        }
    }
    if (first < run.end)
        out.push_back({first, run.end});
}

} // namespace

known_bins::known_bins(int size) : d_is_known(size), d_old_owner(size) {}

void known_bins::add(bin_range band, bool is_old)
{
    std::fill(d_is_known.begin() + band.first, d_is_known.begin() + band.end, 1);
    if (is_old)
        std::fill(
            d_old_owner.begin() + band.first, d_old_owner.begin() + band.end, ++d_owners);
}

bool known_bins::hold(bin_range lobe) const
{
    const auto first = d_is_known.begin() + lobe.first;
    return std::count(first, first + lobe.size(), 1) > KNOWN_SHARE * lobe.size();
}

bool known_bins::are_strangers(bin_range a, bin_range b) const
{
    const int one = d_old_owner[(a.first + a.end) / 2],
              other = d_old_owner[(b.first + b.end) / 2];
    return one && other && one != other;
}

void find_lobes(frame_view& frame,
                const known_bins& known,
                const std::vector<bool>& ignored,
                std::vector<bin_range>& out)
{
    out.clear();
    const float threshold = frame.threshold(MAYBE_PFA);
    const float* scores = frame.scores();
    const auto watched = frame.watched();
    const auto busy = [&](int k) {
        return scores[k] > threshold && (ignored.empty() || !ignored[k]);
    };
    for (int k = watched.first; k < watched.end; k++) {
        if (!busy(k))
            continue;
        const int first = k;
        while (k < watched.end && busy(k))
            k++;
        if (frame.excess({first, k}) > 0)
            cut_at_valleys(frame, known, {first, k}, out);
    }
}

bin_range valley_bins(const frame_view& frame, bin_range gap)
{
    const int width = std::min(frame.smoothing_bins(), gap.size());
    bin_range least{gap.first, gap.first + width};
    // The floor changes little within a gap, and a division for each bin would be costly.
    double least_excess = frame.excess(least);
    for (int k = gap.first + 1; k + width <= gap.end; k++)
        if (const double excess = frame.excess({k, k + width}); excess < least_excess) {
            least = {k, k + width};
            least_excess = excess;
        }
    return least;
}

float width_of(const frame_view& frame, bin_range lobe)
{
    return effective_bins(frame.excess() + lobe.first, lobe.size());
}

double center_of(const frame_view& frame, bin_range bins)
{
    return occupied(frame.excess() + bins.first, bins, 0.1).center();
}

int valley_in(const frame_view& frame, bin_range gap)
{
    const auto least = gap.empty() ? gap : valley_bins(frame, gap);
    return (least.first + least.end) / 2;
}

bool lies_in_skirts(const frame_view& frame, bin_range weak, bin_range source)
{
    const auto gap = weak.first < source.first ? bin_range{weak.end, source.first}
                                               : bin_range{source.end, weak.first};
    // Sidelobes have nulls, so it takes a wider gap for the floor to show.
    const int width = std::min(2 * frame.smoothing_bins(), gap.size());
    for (int k = gap.first; width >= frame.smoothing_bins() && k + width <= gap.end; k++)
        if (!frame.is_lifted({k, k + width}))
            return false;
    return true;
}

int skirt_end(const frame_view& frame, int edge, int direction, int limit)
{
    while (edge != limit) {
        const int next =
            edge + direction * std::min(frame.smoothing_bins(), std::abs(limit - edge));
        const bin_range part{std::min(edge, next), std::max(edge, next)};
        edge = next;
        if (frame.snr(part) < frame.deviation(part.size()))
            break;
    }
    return edge;
}

} // namespace gr::specsense
