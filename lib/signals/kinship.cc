// SPDX-License-Identifier: GPL-3.0-or-later
#include "kinship.h"
#include "courses.h"
#include "lobes.h"
#include "statistics.h"

namespace gr::specsense
{
namespace
{

// A valley less than 6 dB under the weaker side does not part two signals.
constexpr double SHOULDER_SHARE = 0.25;
// Nor does one that 5% of the width levels out to within 3 dB.
constexpr double BROAD_SHARE = 0.05, BROAD_SHOULDER_SHARE = 0.5;
// The lowest of many noisy places lies too low. So between lobes that are fainter than
// this the gap is taken whole, and must hold half of their density.
constexpr double FAINT_SIGMAS = 4, FAINT_GAP_SHARE = 0.5;
// A carrier's sidebands are 3 dB under it or more, equal within 2 dB, and mirrored.
constexpr double SIDEBAND_SHARE = 0.5, SIDEBAND_RATIO = 1.6, SIDEBAND_SIGMAS = 3,
                 CARRIER_BINS = 4;
constexpr double SIDEBAND_ERROR_BINS = 0.5, SIDEBAND_ERROR_SHARE = 0.05;
// A sidelobe is 10 dB under its signal, and has a twin on the other side, within 4 dB.
constexpr double SIDELOBE_SHARE = 0.1, TWIN_RATIO = 2.5;
constexpr int TWIN_PARTS = 4;
constexpr double KEYED_CORRELATION = 0.85; // Of parts of one packet
// Two lobes that stand 10 dB over the floor are apart if the spectrum between them comes
// within 3 dB of it, for half the width of the wider one.
constexpr double STRONG_SNR = 10, CLEAR_GAP_SNR = 1, CLEAR_GAP_WIDTHS = 0.5;

//! A faint lobe is kin to whatever lies beside it, and must not be a bridge between two.
bool are_apart(const frame_view& frame, bin_range left, bin_range right)
{
    if (std::min(frame.snr(left), frame.snr(right)) < STRONG_SNR)
        return false;
    const int width =
        std::max<int>(CELL_BINS, CLEAR_GAP_WIDTHS * std::max(left.size(), right.size()));
    for (int k = left.end; k + width <= right.first; k++)
        if (frame.snr({k, k + width}) < CLEAR_GAP_SNR)
            return true;
    return false;
}

bool is_sidelobe(const frame_view& frame, bin_range weak, bin_range strong)
{
    if (frame.excess(weak) > SIDELOBE_SHARE * frame.excess(strong))
        return false;
    const double center = center_of(frame, strong);
    const bin_range flank = weak.first < strong.first
                                ? bin_range{weak.first, strong.first}
                                : bin_range{strong.end, weak.end};
    const int parts = std::clamp(flank.size() / frame.smoothing_bins(), 1, TWIN_PARTS);
    for (int part = 0; part < parts; part++) {
        const bin_range bins{flank.first + part_start(part, parts, flank.size()),
                             flank.first + part_start(part + 1, parts, flank.size())};
        if (!frame.is_lifted(bins) || !has_twin(frame, bins, center))
            return false;
    }
    return true;
}

} // namespace

bool has_twin(const frame_view& frame, bin_range bins, double center)
{
    const auto twin = bins.mirrored(center);
    if (twin.share_in(frame.watched()) < 1)
        return false;
    const double own = frame.snr(bins), other = frame.snr(twin);
    return other > frame.deviation(bins.size()) && other > own / TWIN_RATIO &&
           other < own * TWIN_RATIO;
}

bool are_sidebands(const frame_view& frame,
                   bin_range lower,
                   bin_range carrier,
                   bin_range upper)
{
    const double low = frame.excess(lower), high = frame.excess(upper);
    const double error =
        SIDEBAND_SIGMAS * frame.deviation(lower.size()) * frame.noise(lower);
    if (std::max(low, high) > SIDEBAND_SHARE * frame.excess(carrier) ||
        std::max(low, high) - error > SIDEBAND_RATIO * std::min(low, high) ||
        width_of(frame, carrier) > CARRIER_BINS)
        return false;
    const double middle = (center_of(frame, lower) + center_of(frame, upper)) / 2;
    return std::abs(middle - center_of(frame, carrier)) <
           SIDEBAND_ERROR_BINS + SIDEBAND_ERROR_SHARE * lower.size();
}

bool are_kin(const frame_view& frame, const lobe_group& left, const lobe_group& right)
{
    const bin_range gap{left.all.end, right.all.first};
    const bool has_bridge = left.main.end < gap.first || right.main.first > gap.end;
    if (has_bridge && are_apart(frame, left.main, right.main))
        return false;
    const auto valley = valley_bins(frame, gap);
    const double weaker = std::min(frame.snr(left.facing), frame.snr(right.facing));
    if (weaker < FAINT_SIGMAS * frame.deviation(valley.size()) &&
        !frame.is_lifted(valley)) {
        if (gap.size() < std::max(left.all.size(), right.all.size()) &&
            frame.snr(gap) > FAINT_GAP_SHARE * weaker)
            return true;
    }
    const auto height = [&](bin_range lobe) {
        return frame.snr(lobe) * lobe.size() / width_of(frame, lobe);
    };
    const bool lifted = frame.is_lifted(valley);
    if (lifted && frame.snr(valley) > SHOULDER_SHARE * std::min(height(left.facing),
                                                                height(right.facing)))
        return true;
    // Speech has a line spectrum, with deep valleys that are narrow beside its width.
    const auto broad =
        valley.widened(BROAD_SHARE / 2 * std::max(left.all.size(), right.all.size()));
    if (broad.size() > 2 * valley.size() &&
        frame.snr(broad) > BROAD_SHOULDER_SHARE * weaker && (lifted || weaker < 1))
        return true;
    // These are keyed with their source, and would pass for part of its bandwidth.
    if (frame.may_be_clipping_product(
            std::min(frame.excess(left.facing), frame.excess(right.facing)),
            std::max(frame.excess(left.all), frame.excess(right.all))))
        return false;
    if (is_sidelobe(frame, left.facing, right.all) ||
        is_sidelobe(frame, right.facing, left.all))
        return true;
    if (left.is_known != right.is_known)
        return false;
    return lifted &&
           courses(frame, left.all, right.all).rise_and_fall_together(KEYED_CORRELATION);
}

} // namespace gr::specsense
