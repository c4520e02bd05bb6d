// SPDX-License-Identifier: GPL-3.0-or-later
#include "siblings.h"

namespace gr::specsense
{
namespace
{

// Tones take turns, so their edges may be a few symbols apart.
constexpr double EDGE_STEPS = 1.3;
// Tones have the same power within 7 dB and the same width within 2.5 times, and lie up
// to 3 of their widths apart.
constexpr double LIKE_RATIO = 5, LIKE_WIDTH_RATIO = 2.5, TONE_GAP_WIDTHS = 3;
// Any other part lies within half a bandwidth of the rest. Flat ones have only a notch.
constexpr double PART_GAP_WIDTHS = 0.5, NOTCH_WIDTHS = 0.15;
// A flat top, seen in 8 FFTs or more, is a channel of its own. Its bandwidth is under
// 1.2 times its effective width; that of a tone is 1.3 times or more.
constexpr double FLAT_RATIO = 1.2, FLAT_AVERAGES = 8, FLAT_BINS = 10;
constexpr size_t MOST_BETWEEN = 8; // Other signals, between two parts of one

struct member {
    track* owner;
    burst* part;
    bin_range band;
    bool is_gone = false;
};

bool is_flat(const member& each)
{
    const auto& spectrum = each.part->spectrum;
    const auto [low, high] = spectrum.edges();
    const double averages =
        spectrum.averages() * std::min(1.0, each.part->on_s / spectrum.length_s());
    return averages > FLAT_AVERAGES && high - low > FLAT_BINS &&
           high - low < FLAT_RATIO * spectrum.effective_width() * (1 + 1 / averages);
}

bool are_siblings(const frame_view& frame, const member& left, const member& right)
{
    const burst &a = *left.part, &b = *right.part;
    const double slack_s = EDGE_STEPS * std::min(a.step_s, b.step_s);
    if (left.owner == right.owner || std::abs(a.start - b.start) > slack_s ||
        std::abs(a.end - b.end) > slack_s)
        return false;
    const auto [weaker, stronger] =
        std::minmax({a.spectrum.energy(), b.spectrum.energy()});
    const int gap = right.band.first - left.band.end,
              width = std::max(left.band.size(), right.band.size());
    if (frame.may_be_clipping_product(weaker / a.length_s(), stronger / a.length_s()))
        return false;
    if (is_flat(left) || is_flat(right))
        return gap < (is_flat(left) && is_flat(right) ? 1 : 2) * NOTCH_WIDTHS * width;
    const bool are_alike =
        stronger < LIKE_RATIO * weaker &&
        width < LIKE_WIDTH_RATIO * std::min(left.band.size(), right.band.size());
    return gap < (are_alike ? TONE_GAP_WIDTHS : PART_GAP_WIDTHS) * width;
}

//! The one that is kept takes the other's place in the list.
void join(member& left, member& right)
{
    if (right.part->spectrum.energy() > left.part->spectrum.energy())
        std::swap(left, right);
    left.part->absorb(*right.part);
    left.owner->adopt_evidence(*right.owner);
    right.part->is_merged = true;
    left.band = left.part->spectrum.edges().bins();
    right.is_gone = true;
}

} // namespace

void join_siblings(const frame_view& frame, const tracks& all)
{
    std::vector<member> members;
    for (const auto& owner : all) {
        const auto add = [&](burst& each) {
            if (!each.is_merged && !each.spectrum.empty() &&
                each.step_s < frame.length_s() && each.spectrum.energy() > 0)
                members.push_back({owner.get(), &each, each.spectrum.edges().bins()});
        };
        if (!owner->has_onset())
            continue;
        for (auto& each : owner->ended)
            add(each);
        if (owner->open && !owner->is_dead() && owner->is_going_off())
            add(*owner->open);
    }
    std::sort(members.begin(), members.end(), [](const auto& a, const auto& b) {
        return a.band.first < b.band.first;
    });
    // A join widens a signal, and may bring it within reach of another.
    for (bool has_joined = true; std::exchange(has_joined, false);)
        for (size_t i = 0; i < members.size(); i++)
            for (size_t j = i + 1; j < members.size() && j <= i + 1 + MOST_BETWEEN; j++)
                if (!members[i].is_gone && !members[j].is_gone &&
                    are_siblings(frame, members[i], members[j])) {
                    join(members[i], members[j]);
                    has_joined = true;
                }
}

} // namespace gr::specsense
