// SPDX-License-Identifier: GPL-3.0-or-later
#include "segmenter.h"
#include "statistics.h"

namespace gr::specsense
{
namespace
{

// About one bin of noise in a frame passes, and most of those fail the next test.
constexpr double BIN_PFA = 1e-3;
// Bins are averaged until noise varies by this share, so that a valley is no chance dip.
constexpr float SMOOTH_DEVIATION = 0.3f;
constexpr float LIFTED_SIGMAS = 2.5f;
// A valley less than 5 dB under the weaker side does not part two signals.
constexpr double SHOULDER_SHARE = 0.3;
// A guard gap lies 8 dB under both sides, and within 3 dB of the floor.
constexpr double GUARD_SHARE = 0.15, GUARD_SNR = 1;
constexpr int GUARD_SIDE_BINS = 8;
// The tones of FSK share its power, within 5 dB in a frame of ten symbols or more.
constexpr double TONE_BALANCE = 3;
// Each is at most this share of their distance wide, which no channel of a raster is.
constexpr double TONE_WIDTH_SHARE = 0.6, MOST_TONE_DISTANCE = 40;
// Keying fills the valley between them, to within 30 dB for an index of up to 10.
constexpr double TONE_VALLEY_SHARE = 1e-3;
// One is on while the other is off.
constexpr double TONE_CORRELATION = -0.6;
constexpr int LEAST_TONE_STEPS = 8;
// A sidelobe is 10 dB under its signal, and has a twin on the other side, within 4 dB.
constexpr double SIDELOBE_SHARE = 0.1, TWIN_RATIO = 2.5;
constexpr int TWIN_PARTS = 4;

int smoothing_bins(const frame_view& frame)
{
    const float bins =
        2 * noise_variance(frame.header().averages, 1) / square(SMOOTH_DEVIATION);
    return std::max(2, int(std::ceil(bins)));
}

bool is_lifted(const frame_view& frame, bin_range bins)
{
    return frame.snr(bins) > LIFTED_SIGMAS * frame.deviation(bins.size());
}

bin_range valley_bins(const frame_view& frame, bin_range gap)
{
    const int width = std::min(smoothing_bins(frame), gap.size());
    bin_range least{gap.first, gap.first + width};
    double least_snr = frame.snr(least);
    for (int k = gap.first + 1; k + width <= gap.end; k++)
        if (const double snr = frame.snr({k, k + width}); snr < least_snr) {
            least = {k, k + width};
            least_snr = snr;
        }
    return least;
}

double center_of(const frame_view& frame, bin_range bins)
{
    return occupied(frame.excess() + bins.first, bins, 0.1).center();
}

//! Whether the spectrum from the strong lobe to the far side of the weak one is mirrored.
bool is_sidelobe(const frame_view& frame, bin_range weak, bin_range strong)
{
    if (frame.excess(weak) > SIDELOBE_SHARE * frame.excess(strong))
        return false;
    const double center = center_of(frame, strong);
    const bin_range flank = weak.first < strong.first
                                ? bin_range{weak.first, strong.first}
                                : bin_range{strong.end, weak.end};
    const int parts = std::clamp(flank.size() / smoothing_bins(frame), 1, TWIN_PARTS);
    for (int part = 0; part < parts; part++) {
        const bin_range own{flank.first + part_start(part, parts, flank.size()),
                            flank.first + part_start(part + 1, parts, flank.size())};
        const auto twin = own.mirrored(center);
        if (twin.share_in(frame.watched()) < 1 || !is_lifted(frame, own))
            return false;
        const double ratio = (1 + frame.snr(own)) / (1 + frame.snr(twin));
        if (ratio > TWIN_RATIO || ratio < 1 / TWIN_RATIO)
            return false;
    }
    return true;
}

//! From the core outwards in `direction`, to where the floor shows or to `limit`.
int skirt_end(const frame_view& frame, int edge, int direction, int limit)
{
    const int width = smoothing_bins(frame);
    while (edge != limit) {
        const int next = edge + direction * std::min(width, std::abs(limit - edge));
        const bin_range part{std::min(edge, next), std::max(edge, next)};
        edge = next;
        if (frame.snr(part) < frame.deviation(part.size()))
            break;
    }
    return edge;
}

} // namespace

int valley_in(const frame_view& frame, bin_range gap)
{
    if (gap.empty())
        return (gap.first + gap.end) / 2;
    const auto least = valley_bins(frame, gap);
    return (least.first + least.end) / 2;
}

segment measured(frame_view& frame, bin_range core, bin_range reach)
{
    const auto band =
        occupied(frame.excess() + reach.first, reach, BANDWIDTH_TAIL).bins();
    const float places = float(frame.watched().size()) / std::max(core.size(), 2);
    return {
        core, reach, band, frame.excess(reach), frame.evidence(core) - std::log(places)};
}

bool segmenter::are_tones(const frame_view& frame,
                          bin_range left,
                          bin_range right,
                          double valley)
{
    const double left_power = frame.excess(left), right_power = frame.excess(right);
    if (!(left_power > 0 && right_power > 0))
        return false;
    const double distance = center_of(frame, right) - center_of(frame, left);
    const double width =
        std::max(effective_bins(frame.excess() + left.first, left.size()),
                 effective_bins(frame.excess() + right.first, right.size()));
    if (width > TONE_WIDTH_SHARE * distance || distance > MOST_TONE_DISTANCE * width)
        return false;
    const double weaker = std::min(left_power, right_power);
    const double imbalance = std::max(left_power, right_power) / weaker;
    if (imbalance < TONE_BALANCE && valley > TONE_VALLEY_SHARE * weaker / width)
        return true;
    if (imbalance > square(TONE_BALANCE))
        return false;

    frame.steps(left, left, d_left_steps);
    frame.steps(right, right, d_right_steps);
    if (d_left_steps.size() != d_right_steps.size())
        return false;
    double peak = 0;
    for (size_t s = 0; s < d_left_steps.size(); s++)
        peak = std::max(peak, d_left_steps[s].excess + d_right_steps[s].excess);
    double count = 0, a = 0, b = 0, aa = 0, bb = 0, ab = 0;
    for (size_t s = 0; s < d_left_steps.size(); s++) {
        const double x = d_left_steps[s].excess / peak,
                     y = d_right_steps[s].excess / peak;
        if (x + y > 0.4)
            count++, a += x, b += y, aa += x * x, bb += y * y, ab += x * y;
    }
    return count >= LEAST_TONE_STEPS && count > 0.0 &&
           ab - a * b / count <
               TONE_CORRELATION * std::sqrt((aa - a * a / count) * (bb - b * b / count));
}

bool segmenter::belong_together(const frame_view& frame,
                                const lobe& left,
                                const lobe& right)
{
    const bin_range gap{left.core.end, right.core.first};
    const auto valley = valley_bins(frame, gap);
    const double weaker = std::min(frame.snr(left.top), frame.snr(right.top));
    // The lowest of many noisy places lies too low, so a faint gap is taken as a whole.
    const bool faint = weaker < 4 * frame.deviation(valley.size());
    if (faint ? gap.size() < std::max(left.core.size(), right.core.size()) &&
                    frame.snr(gap) > 2 * SHOULDER_SHARE * weaker && weaker > 0
              : frame.snr(valley) > SHOULDER_SHARE * weaker)
        return true;
    if (faint)
        return false;
    const double filled =
        is_lifted(frame, valley) ? frame.excess(valley) / valley.size() : 0;
    return are_tones(frame, left.top, right.top, filled) ||
           is_sidelobe(frame, left.top, right.core) ||
           is_sidelobe(frame, right.top, left.core);
}

//! The model's scores are smoother than the spectrum, and may run across a guard gap.
void segmenter::add_run(const frame_view& frame, bin_range run)
{
    const int width = smoothing_bins(frame), side = std::max(GUARD_SIDE_BINS, 2 * width);
    int first = run.first;
    for (int k = first + side; k + width + side <= run.end; k++) {
        const bin_range gap{k, k + width};
        if (frame.excess(gap) > GUARD_SNR * frame.noise(gap))
            continue;
        int end = gap.end;
        while (end + side < run.end && frame.snr({end + 1 - width, end + 1}) < GUARD_SNR)
            end++;
        const double sides =
            std::min(frame.snr({k - side, k}), frame.snr({end, end + side}));
        if (GUARD_SHARE * sides >
            std::max<double>(frame.snr({k, end}), frame.deviation(width))) {
            d_lobes.push_back({{first, k}, {first, k}});
            first = end;
        }
        k = end;
    }
    d_lobes.push_back({{first, run.end}, {first, run.end}});
}

void segmenter::find_lobes(frame_view& frame, const std::vector<bool>& ignored)
{
    d_lobes.clear();
    const float threshold = frame.threshold(BIN_PFA);
    const float* scores = frame.scores();
    const auto busy = [&](int k) {
        return scores[k] > threshold && (ignored.empty() || !ignored[k]);
    };
    for (int k = frame.watched().first; k < frame.watched().end; k++) {
        if (!busy(k))
            continue;
        const int first = k;
        while (k < frame.watched().end && busy(k))
            k++;
        if (frame.excess({first, k}) > 0)
            add_run(frame, {first, k});
    }
}

const std::vector<segment>& segmenter::cut(frame_view& frame,
                                           const std::vector<bool>& ignored)
{
    find_lobes(frame, ignored);
    std::vector<std::pair<lobe, bin_range>> groups; // With the top at its low end
    for (auto next : d_lobes) {
        auto last = next.top;
        while (!groups.empty() && belong_together(frame, groups.back().first, next)) {
            next = {groups.back().first.core.joined(next.core), groups.back().second};
            groups.pop_back();
        }
        groups.push_back({{next.core, last}, next.top});
    }

    d_segments.clear();
    int low_limit = frame.watched().first;
    for (size_t g = 0; g < groups.size(); g++) {
        const auto core = groups[g].first.core;
        const int high_limit =
            g + 1 < groups.size()
                ? valley_in(frame, {core.end, groups[g + 1].first.core.first})
                : frame.watched().end;
        bin_range reach{skirt_end(frame, core.first, -1, low_limit),
                        skirt_end(frame, core.end, 1, high_limit)};
        for (int k = reach.first; !ignored.empty() && k < reach.end; k++)
            if (ignored[k] && k < core.first)
                reach.first = k + 1;
            else if (ignored[k] && k >= core.end)
                reach.end = k;
        low_limit = high_limit;
        d_segments.push_back(measured(frame, core, reach));
    }
    return d_segments;
}

} // namespace gr::specsense
