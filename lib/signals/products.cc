// SPDX-License-Identifier: GPL-3.0-or-later
#include "products.h"
#include "kinship.h"
#include "lobes.h"

namespace gr::specsense
{
namespace
{

// Shares of the source's power. Clipping's strongest product, a square wave's third
// harmonic, has a ninth. A transmitter's skirts hold 1% by definition, though more in a
// short burst, and the rules for radios keep its spurs 35 dB down or more.
constexpr double CLIPPING_SHARE = 0.2, SKIRT_SHARE = 0.03, SPUR_SHARE = 3e-4;
// A signal of its own stands 8 dB out of the skirts around it.
constexpr double PROMINENCE = 6;
// Two edges coincide if they lie within the time that it takes to see one. A faint
// signal's end is known less well than that.
constexpr double FAINT_RESPONSES = 2;
constexpr size_t MOST_SOURCES = 16;

enum class suspicion { none, by_timing, by_shape };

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
    if (share > CLIPPING_SHARE || source.first_rise() - weak.first_rise() > slack_s)
        return suspicion::none;
    if (weak.seen.part->power * frame.bin_hz() < frame.header().distortion_power)
        return suspicion::by_shape;
    if (share > SKIRT_SHARE)
        return suspicion::none;
    const auto rise = weak.first_rise();
    const bool keyed_along =
        (source.has_onset() && coincide(rise, source.first_rise())) ||
        (source.has_onset() && coincide(rise, source.last_rise())) ||
        (!source.is_on() && coincide(rise, source.last_fall()));
    const bool twin = has_twin(frame, weak.band(), source.center());
    if (twin && ((share < SPUR_SHARE && source.has_onset()) || keyed_along))
        return suspicion::by_shape;
    if (lies_in_skirts(frame, weak.band(), source.band()) &&
        (twin || !stands_out(frame, weak.band(), source.band())))
        return suspicion::by_shape;
    if (keyed_along &&
        (share < SPUR_SHARE || lies_in_skirts(frame, weak.band(), source.band())))
        return suspicion::by_timing;
    return suspicion::none;
}

} // namespace

void suspect_products(const frame_view& frame, const tracks& all)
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
            record.by_shape += strongest == suspicion::by_shape;
            record.by_timing += strongest == suspicion::by_timing;
        }
        if (const auto source = record.source.lock()) {
            record.source_end = source->is_on() ? frame.end() : source->last_fall();
            if (!source->is_on())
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
    if (!record.frames || outlasted_s > slack_s)
        return false;
    // Two signals may begin together by chance. A key click, though, ends at once.
    const bool keyed_along =
        !has_ended ||
        std::min(-outlasted_s, std::abs(each.end - record.source_fall)) < slack_s ||
        each.length_s() < slack_s;
    return 3 * (record.by_shape + (keyed_along ? record.by_timing : 0)) >= record.frames;
}

} // namespace gr::specsense
