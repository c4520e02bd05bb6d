// SPDX-License-Identifier: GPL-3.0-or-later
#include "products.h"
#include "kinship.h"
#include "lobes.h"

namespace gr::specsense
{
namespace
{

// Shares of the source's power. No product has more than a fifth. A transmitter's skirts
// hold 1% by definition, though more in a short burst, and the rules for radios keep its
// spurs 35 dB down or more.
constexpr double PRODUCT_SHARE = 0.2, SKIRT_SHARE = 0.03, SPUR_SHARE = 3e-4;
// A peak of modulation reaches out from within the band, with up to a tenth of the power.
constexpr double EDGE_SHARE = 0.1, EDGE_WIDTHS = 0.05, EDGE_OVERLAP = 0.25;
// A signal of its own stands 8 dB out of the skirts around it.
constexpr double PROMINENCE = 6;
// Two edges coincide if they lie within the time that it takes to see one. A faint
// signal's end is known less well than that.
constexpr double FAINT_RESPONSES = 2, EARLY_RESPONSES = 3;
// A strong signal shifts the DC offset, which takes two frames to learn again.
constexpr int DC_BINS = 8;
constexpr double DC_FRAMES = 3;
constexpr size_t MOST_SOURCES = 16;

enum class suspicion { none, by_timing, by_shape, by_overload };

bool stands_out(const frame_view& frame, bin_range band, bin_range source)
{
    const int side = std::max(band.size() / 2, frame.smoothing_bins());
    const auto inner = band.first < source.first
                           ? bin_range{band.end, band.end + side}
                           : bin_range{band.first - side, band.first};
    const double height = frame.snr(band) * band.size() /
                          effective_bins(frame.excess() + band.first, band.size());
    return height >
           PROMINENCE * frame.snr(valley_bins(frame, inner.within(frame.watched())));
}

suspicion suspicion_of(const frame_view& frame, const track& weak, const track& source)
{
    const double share = weak.level() / source.level();
    const double slack_s = weak.response_s();
    const auto coincide = [&](instant a, instant b) { return std::abs(a - b) < slack_s; };
    const auto edges = source.band().widened(EDGE_WIDTHS * source.band().size());
    if (source.seen.part &&
        weak.seen.part->power < EDGE_SHARE * source.seen.part->power &&
        source.first_rise() < weak.first_rise() &&
        weak.band().share_in(edges) > EDGE_OVERLAP)
        return suspicion::by_shape;
    if (share > PRODUCT_SHARE ||
        source.first_rise() - weak.last_rise() > EARLY_RESPONSES * slack_s)
        return suspicion::none;
    if (frame.may_be_clipping_product(weak.seen.part->power, source.level()))
        return suspicion::by_overload;
    if (weak.band().size() <= DC_BINS &&
        std::abs(weak.center() - frame.size() / 2) < DC_BINS / 4 && source.has_onset() &&
        std::min(std::abs(weak.first_rise() - source.first_rise()),
                 std::abs(weak.first_rise() - source.last_fall())) < frame.length_s())
        return suspicion::by_overload;
    if (share > SKIRT_SHARE)
        return suspicion::none;
    const auto rise = weak.first_rise();
    const bool keyed_along =
        (source.has_onset() && coincide(rise, source.first_rise())) ||
        (source.has_onset() && coincide(rise, source.last_rise())) ||
        (source.is_going_off() && coincide(rise, source.last_fall()));
    const bool twin = has_twin(frame, weak.band(), source.center());
    if (twin && share < SPUR_SHARE && (source.has_onset() || weak.has_onset()))
        return suspicion::by_shape;
    if (lies_in_skirts(frame, weak.band(), source.band()) &&
        (twin || !stands_out(frame, weak.band(), source.band())))
        return suspicion::by_shape;
    const bool is_near =
        !weak.band().within(source.band().widened(source.band().size() / 2)).empty();
    if (keyed_along && is_near)
        return suspicion::by_timing;
    if (keyed_along &&
        (share < SPUR_SHARE || lies_in_skirts(frame, weak.band(), source.band())))
        return suspicion::by_timing;
    return suspicion::none;
}

} // namespace

void suspect_products(const frame_view& frame,
                      const tracks& all,
                      const tracks& lately_ended)
{
    tracks sources = lately_ended;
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
        auto& record = each->suspicion;
        if (each->seen.part && !(each->open && each->open->id >= 0)) {
            auto strongest = suspicion::none;
            for (auto source = sources.begin(); source != end; ++source)
                if (const auto found = suspicion_of(frame, *each, **source);
                    found > strongest) {
                    strongest = found;
                    record.source = *source;
                }
            record.frames++;
            record.by_shape += strongest >= suspicion::by_shape;
            if (strongest == suspicion::by_overload)
                record.echo_s = DC_FRAMES * frame.length_s();
            record.by_timing += strongest == suspicion::by_timing;
        }
        if (const auto source = record.source.lock()) {
            record.source_end =
                source->is_on() && !source->is_dead() ? frame.end() : source->last_fall();
            if (!source->ended.empty())
                record.source_fall = source->ended.back().end;
            else if (!source->is_on())
                record.source_fall = source->last_fall();
        }
    }
}

bool is_product(const track& owner, const burst& each, bool has_ended)
{
    const auto& record = owner.suspicion;
    const double outlasted_s = each.end - record.source_end;
    const double slack_s = (owner.is_faint() ? FAINT_RESPONSES : 1) *
                           std::max(owner.response_s(), 2 * each.step_s);
    if (!record.frames || outlasted_s > slack_s + record.echo_s)
        return false;
    // Two signals may begin together by chance. A key click, though, ends at once.
    const bool keyed_along =
        !has_ended ||
        std::min(-outlasted_s, std::abs(each.end - record.source_fall)) < slack_s ||
        each.length_s() < slack_s;
    return 3 * (record.by_shape + (keyed_along ? record.by_timing : 0)) >= record.frames;
}

} // namespace gr::specsense
