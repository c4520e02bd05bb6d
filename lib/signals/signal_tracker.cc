// SPDX-License-Identifier: GPL-3.0-or-later
#include "signal_tracker.h"
#include "association.h"
#include "products.h"
#include "siblings.h"

namespace gr::specsense
{
namespace
{

// A signal that has ended can explain another for so many frames.
constexpr double REMEMBERED_FRAMES = 3;
// Tones that were taken for two signals have been merged by then.
constexpr int OLD_FRAMES = 16;
// What is this wide, and touches a change of the whole span's level, is that change.
constexpr double LEVEL_CHANGE_SHARE = 0.5;

template <typename Test>
void drop_if(tracks& all, Test test)
{
    all.erase(std::remove_if(all.begin(), all.end(), test), all.end());
}

bool is_level_change(const frame_view& frame, const track& each, bool level_was_changing)
{
    const auto& header = frame.header();
    if (each.frames() == 1)
        return !each.seen.part && changes_level(header) &&
               each.band().size() > LEVEL_CHANGE_SHARE * frame.watched().size();
    return !each.frames() && each.seen.part &&
           each.seen.part->band.size() > LEVEL_CHANGE_SHARE * frame.watched().size() &&
           ((level_was_changing && !changes_level(header)) ||
            header.doubt == frame_doubt::gain_dip);
}

} // namespace

signal_tracker::signal_tracker(const calibration& table,
                               const band_plan& plan,
                               double false_signal_s)
    : d_ignored_hz(plan.ignored_hz), d_view(table), d_confirmation(false_signal_s)
{
}

void signal_tracker::tune(const frame_header& header, int size)
{
    const auto bin_at = [&](double hz) {
        const double position =
            (hz - header.center_hz) / header.rate_hz * size + size / 2 + 0.5;
        return std::clamp<double>(position, 0, size);
    };
    d_watched = {0, size};
    const double width_hz =
        header.hop >= 0 ? header.hop_width_hz : header.usable_share * header.rate_hz;
    if (width_hz < header.rate_hz)
        d_watched = bin_edges{bin_at(header.center_hz - width_hz / 2),
                              bin_at(header.center_hz + width_hz / 2)}
                        .bins()
                        .within(d_watched);
    d_ignored.clear();
    for (const auto& [low_hz, high_hz] : d_ignored_hz)
        for (int k = bin_at(low_hz); k < bin_at(high_hz); k++) {
            d_ignored.resize(size);
            d_ignored[k] = true;
        }
    d_watched_since = {header.elapsed_s, double(header.sample_start)};
    d_view.forget();
    d_flash_finder = {};
    d_is_tuned = true;
}

//! Samples that were lost, and then the frame itself if it was not observed.
void signal_tracker::pass_unseen(const frame_inputs& frame,
                                 std::vector<signal_news>& news)
{
    const auto& header = frame.header;
    const double unseen = frame.scores ? 0 : header.sample_count;
    const instant now{header.elapsed_s + unseen / header.rate_hz,
                      header.sample_start + unseen};
    const double missed_s =
        now.elapsed_s -
        std::exchange(d_followed_s,
                      header.elapsed_s + header.sample_count / header.rate_hz);
    if (!d_is_tuned || missed_s * header.rate_hz <= 1)
        return;
    for (const auto& each : d_tracks)
        each->pass(now, missed_s);
    d_flash_finder = {};
    report(news);
}

void signal_tracker::process(const frame_inputs& frame, std::vector<signal_news>& news)
{
    const auto& header = frame.header;
    const auto tuning = [](const frame_header& of) {
        return std::tuple(of.center_hz, of.rate_hz, of.hop, of.sweep, of.usable_share);
    };
    if (tuning(header) != tuning(d_view.header()) ||
        header.flags & (DEAD | REAL | SETTLING))
        finish(news);
    pass_unseen(frame, news);
    if (!frame.scores)
        return;
    const bool level_was_changing = d_is_tuned && changes_level(d_view.header());
    if (!d_is_tuned)
        tune(header, frame.size);
    d_view.read(frame, d_watched);
    d_confirmation.read(d_view);
    for (auto& flash : d_flash_finder.find(d_view, frame))
        news.push_back(d_announcer.news_of(d_view, flash, signal_phase::end));
    const auto rest =
        d_flash_finder.has_taken() ? d_flash_finder.without_flashes(frame) : frame;
    if (d_flash_finder.has_taken())
        d_view.read(rest, d_watched);
    follow(level_was_changing);
    d_view.remember();
    report(news);
}

void signal_tracker::follow(bool level_was_changing)
{
    known_bins known(d_view.size());
    for (const auto& each : d_tracks)
        if (each->is_settled())
            known.add(each->band(), each->frames() > OLD_FRAMES);
    const auto segments = segments_of(d_view, known, d_ignored);
    associate(d_view, segments, d_watched_since, d_tracks);
    for (const auto& each : d_tracks) {
        if (is_level_change(d_view, *each, level_was_changing))
            each->discard();
        if (!each->is_dead())
            each->advance(d_view);
    }
    join_siblings(d_view, d_tracks);
    suspect_products(d_view, d_tracks, d_lately_ended);
}

void signal_tracker::finish(std::vector<signal_news>& news)
{
    if (!std::exchange(d_is_tuned, false))
        return;
    for (const auto& each : d_tracks)
        each->finish(d_view.end());
    report(news);
    d_lately_ended.clear();
}

void signal_tracker::report(std::vector<signal_news>& news)
{
    drop_if(d_lately_ended, [&](const auto& each) {
        return d_view.end() - each->last_fall() > REMEMBERED_FRAMES * d_view.length_s();
    });
    for (const auto& owner : d_tracks) {
        const auto tell = [&](burst& each, auto news_on) {
            each.is_real = each.is_real || d_confirmation.is_real(d_view, *owner, each);
            if (const auto item = (d_announcer.*news_on)(d_view, *owner, each))
                news.push_back(*item);
        };
        if (owner->is_dead() && !owner->ended.empty())
            d_lately_ended.push_back(owner);
        for (auto& each : owner->ended)
            tell(each, &announcer::on_ended);
        owner->ended.clear();
        if (owner->open)
            tell(*owner->open, &announcer::on_open);
        if (owner->open && owner->open->is_merged)
            owner->discard();
    }
    drop_if(d_tracks, [](const auto& each) { return each->is_dead(); });
}

} // namespace gr::specsense
