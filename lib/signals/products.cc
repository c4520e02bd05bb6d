// SPDX-License-Identifier: GPL-3.0-or-later
#include "products.h"

namespace gr::specsense
{
namespace
{

// Shares of the source's power. Clipping's strongest product, a square wave's third
// harmonic, has a ninth. A transmitter's skirts hold under 1% by definition, and the
// rules for radios keep its spurs 36 dB down or more.
constexpr double CLIPPING_SHARE = 0.2, SKIRT_SHARE = 0.01, SPUR_SHARE = 3e-4;
// Sidebands come in pairs, within 4 dB.
constexpr double TWIN_RATIO = 2.5;
constexpr double RESPONSES = 3;
constexpr size_t MOST_SOURCES = 16;

bool lies_in_skirts(const frame_view& frame, const track& weak, const track& source)
{
    const auto gap = weak.band().first < source.band().first
                         ? bin_range{weak.band().end, source.band().first}
                         : bin_range{source.band().end, weak.band().first};
    if (gap.size() < 4)
        return true;
    const int valley = valley_in(frame, gap);
    const auto around = bin_range{valley, valley}.widened(std::max(2, gap.size() / 4));
    return frame.snr(around) > 4 * frame.deviation(around.size());
}

bool is_product(const frame_view& frame,
                const track& weak,
                const track& source,
                bool has_twin)
{
    const double share = weak.level() / source.level();
    const double slack_s = RESPONSES * weak.response_s();
    const double lag_s = weak.first_rise() - source.first_rise();
    if (share > CLIPPING_SHARE || lag_s < -slack_s)
        return false;
    if (weak.level() * frame.bin_hz() * weak.seen.part->power / weak.level() <
        frame.header().distortion_power)
        return true;
    const bool keyed_along =
        (source.has_onset() &&
         (lag_s < slack_s ||
          std::abs(weak.last_rise() - source.last_rise()) < slack_s)) ||
        (!source.is_on() && std::abs(weak.last_rise() - source.last_fall()) < slack_s);
    if (share < SPUR_SHARE)
        return keyed_along || has_twin;
    return share < SKIRT_SHARE && keyed_along &&
           (has_twin || lies_in_skirts(frame, weak, source));
}

} // namespace

void excuse_products(const frame_view& frame, const tracks& all)
{
    tracks sources;
    std::copy_if(all.begin(),
                 all.end(),
                 std::back_inserter(sources),
                 [](const auto& each) { return each->open || !each->ended.empty(); });
    const auto end = sources.begin() + std::min(MOST_SOURCES, sources.size());
    std::partial_sort(
        sources.begin(), end, sources.end(), [](const auto& a, const auto& b) {
            return a->level() > b->level();
        });
    for (const auto& each : all) {
        const bool is_announced = each->open && each->open->id >= 0;
        if (!is_announced && each->seen.part && each->source.expired() &&
            !sources.empty()) {
            const auto strongest = sources.front()->band();
            const auto twin =
                each->band().mirrored((strongest.first + strongest.end) / 2.0);
            if (twin.share_in(frame.watched()) == 1) {
                each->own_sum += frame.snr(each->band());
                each->twin_sum += frame.snr(twin);
            }
            const bool has_twin = each->twin_sum > each->own_sum / TWIN_RATIO &&
                                  each->twin_sum < each->own_sum * TWIN_RATIO;
            for (auto source = sources.begin(); source != end && each->source.expired();
                 ++source)
                if (is_product(
                        frame, *each, **source, has_twin && source == sources.begin()))
                    each->source = *source;
        }
        if (const auto source = each->source.lock())
            each->excused_until_s =
                source->is_on() ? frame.end().elapsed_s : source->last_fall().elapsed_s;
    }
}

bool is_excused(const track& owner, const burst& each)
{
    return each.end.elapsed_s <
           owner.excused_until_s + RESPONSES * std::max(owner.response_s(), each.step_s);
}

} // namespace gr::specsense
