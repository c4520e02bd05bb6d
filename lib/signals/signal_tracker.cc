// SPDX-License-Identifier: GPL-3.0-or-later
#include "signal_tracker.h"
#include "products.h"
#include "siblings.h"

namespace gr::specsense
{
namespace
{

// No floor is out by 3 dB. Above that, the model need only be as sure as for a busy band
// (1e-3), and above 10 dB it need only tell a transmitter from another's skirts (1e-2).
constexpr double PLAIN_SNR = 2, CLEAR_SNR = 10;
// A receiver's weak spurs hold up to 6 bins' worth of noise, and a line needs twice that.
constexpr double PLAIN_LINE_BINS = 16;
constexpr float PLAIN_EVIDENCE = 6.9f, CLEAR_EVIDENCE = 4.6f;
// A frame has about this many boxes of time and frequency for each bin, in which noise
// can stand out by chance.
constexpr double BOXES_PER_BIN = 100;
// A signal that has ended can explain another for so many frames.
constexpr double REMEMBERED_FRAMES = 3;
// What is this wide, and touches a change of the whole span's level, is that change.
constexpr double LEVEL_CHANGE_SHARE = 0.5;
// A floor that is not sure may be out by this SNR, for this long.
constexpr double SURE_SNR = 1, NEW_FLOOR_S = 0.1;
constexpr double LONGEST_SILENCE_S = 10; // Between two updates of one signal
// A signal is announced again when this share of its band lies outside the one announced.
constexpr float OUTGROWN_SHARE = 0.2f;

template <typename Test>
void erase_if(tracks& all, Test test)
{
    all.erase(std::remove_if(all.begin(), all.end(), test), all.end());
}

bool changes_level(const frame_header& header)
{
    return header.doubt == frame_doubt::floor_rise ||
           header.doubt == frame_doubt::gain_dip;
}

} // namespace

signal_tracker::signal_tracker(const calibration& table,
                               const band_plan& plan,
                               double false_signal_s)
    : d_ignored_hz(plan.ignored_hz), d_false_signal_s(false_signal_s), d_view(table)
{
}

void signal_tracker::tune(const frame_header& header, int size)
{
    d_size = size;
    const auto bin_at = [&](double hz) {
        const double position =
            (hz - header.center_hz) / header.rate_hz * size + size / 2 + 0.5;
        return std::clamp<double>(position, 0, size);
    };
    d_watched = {0, size};
    if (header.hop >= 0)
        d_watched = bin_edges{bin_at(header.center_hz - header.hop_width_hz / 2),
                              bin_at(header.center_hz + header.hop_width_hz / 2)}
                        .bins()
                        .within(d_watched);
    d_ignored.clear();
    for (const auto& [low_hz, high_hz] : d_ignored_hz)
        for (int k = bin_at(low_hz); k < bin_at(high_hz); k++) {
            d_ignored.resize(size);
            d_ignored[k] = true;
        }
    d_watched_since = {header.elapsed_s, double(header.sample_start)};
}

void signal_tracker::process(const frame_inputs& frame, std::vector<signal_news>& news)
{
    const auto& header = frame.header;
    const auto tuning = [](const frame_header& of) {
        return std::tuple(of.center_hz, of.rate_hz, of.hop, of.sweep);
    };
    if (d_last &&
        (tuning(header) != tuning(*d_last) || header.flags & (DEAD | REAL | SETTLING)))
        finish(news);
    // Samples that were lost, and then this frame if it was not observed.
    const double unseen_s = frame.scores ? 0 : header.sample_count / header.rate_hz;
    const instant now{header.elapsed_s + unseen_s,
                      header.sample_start + unseen_s * header.rate_hz};
    if (const double missed_s = now.elapsed_s - d_followed_s;
        missed_s * header.rate_hz > 1) {
        for (const auto& each : d_tracks)
            each->pass(now, missed_s);
        report(news);
    }
    d_followed_s = header.elapsed_s + header.sample_count / header.rate_hz;
    if (!frame.scores)
        return;
    if (!d_last)
        tune(header, frame.size);
    const bool level_was_changing = d_last && changes_level(*d_last);
    d_last = header;
    if (changes_level(header))
        d_level_changed_s = header.elapsed_s;
    d_view.read(frame, d_watched);
    d_watched_until = d_view.end();
    for (auto& flash : d_flash_finder.find(d_view, frame))
        news.push_back(news_of(flash, signal_phase::end));
    const auto rest =
        d_flash_finder.has_taken() ? d_flash_finder.without_flashes(frame) : frame;
    if (d_flash_finder.has_taken())
        d_view.read(rest, d_watched);

    std::vector<bin_range> known_bands;
    for (const auto& each : d_tracks)
        if (each->is_settled())
            known_bands.push_back(each->band());
    const auto segments = segments_of(d_view, known_bands, d_ignored);
    associate(d_view, segments, d_watched_since, d_tracks);
    for (const auto& each : d_tracks) {
        const bool is_new = !each->frames();
        const auto band =
            is_new && each->seen.part ? each->seen.part->band : each->band();
        const bool touches_change =
            is_new ? (level_was_changing && !changes_level(header)) ||
                         header.doubt == frame_doubt::gain_dip
                   : each->frames() == 1 && !each->seen.part && changes_level(header);
        if (touches_change && band.size() > LEVEL_CHANGE_SHARE * d_watched.size())
            each->discard();
        if (!each->is_dead())
            each->advance(d_view);
    }
    join_siblings(d_view, d_tracks);
    suspect_products(d_view, d_tracks, d_lately_ended);
    report(news);
}

void signal_tracker::finish(std::vector<signal_news>& news)
{
    for (const auto& each : d_tracks)
        each->finish(d_watched_until);
    report(news);
    d_lately_ended.clear();
    d_last.reset();
}

void signal_tracker::confirm(const track& owner, burst& each) const
{
    if (each.is_real || each.spectrum.empty() || !(each.power() > 0))
        return;
    const double frames = d_false_signal_s * d_last->rate_hz / d_last->sample_count;
    if (each.evidence < std::log(frames * BOXES_PER_BIN * d_size))
        return;
    const double snr = each.snr();
    const bool is_plain =
        snr > PLAIN_SNR && snr * each.spectrum.edges().bins().size() > PLAIN_LINE_BINS;
    // The floor is least sure in the filter's stop band, and after a change of level.
    const bool floor_is_sure =
        !d_view.is_in_stop_band(owner.band()) &&
        !(owner.first_rise().elapsed_s < d_level_changed_s + NEW_FLOOR_S &&
          owner.has_onset());
    each.is_real =
        (owner.evidence() > std::log(frames) && (floor_is_sure || snr > SURE_SNR)) ||
        (is_plain && owner.best_evidence() > PLAIN_EVIDENCE) ||
        (snr > CLEAR_SNR && owner.best_evidence() > CLEAR_EVIDENCE && !d_last->plateau);
}

void signal_tracker::report_open(const track& owner,
                                 burst& each,
                                 std::vector<signal_news>& news)
{
    confirm(owner, each);
    const bool is_merged = each.is_merged || owner.is_dead();
    if (each.id < 0) {
        // Its first frame may hold no more than its edge.
        if (each.is_real && !each.is_click && owner.frames() > 1 && !is_merged &&
            (!owner.is_going_off() || owner.frames() > 2) &&
            !is_product(owner, each, false))
            news.push_back(news_of(each, signal_phase::begin));
    } else if (is_merged) {
        news.push_back(news_of(each, signal_phase::merged));
    } else if (owner.band().share_in(each.announced.widened(1)) < 1 - OUTGROWN_SHARE) {
        news.push_back(news_of(each, signal_phase::update));
    } else if (each.length_s() >
               each.restated_s + std::min(each.restated_s, LONGEST_SILENCE_S)) {
        const auto announced = each.announced;
        news.push_back(news_of(each, signal_phase::update));
        news.back().is_routine = true;
        each.announced = announced;
    }
}

void signal_tracker::report(std::vector<signal_news>& news)
{
    const auto is_forgotten = [&](const auto& each) {
        return d_watched_until - each->last_fall() >
               REMEMBERED_FRAMES * d_last->sample_count / d_last->rate_hz;
    };
    erase_if(d_lately_ended, is_forgotten);
    for (const auto& owner : d_tracks) {
        if (owner->is_dead() && !owner->ended.empty())
            d_lately_ended.push_back(owner);
        for (auto& each : owner->ended) {
            confirm(*owner, each);
            if (each.is_merged && each.id >= 0)
                news.push_back(news_of(each, signal_phase::merged));
            else if (each.is_merged)
                continue;
            else if (each.id >= 0 ||
                     (each.is_real && !each.is_click && !is_product(*owner, each, true)))
                news.push_back(news_of(each, signal_phase::end));
        }
        owner->ended.clear();
        if (owner->open)
            report_open(*owner, *owner->open, news);
        if (owner->open && owner->open->is_merged)
            owner->discard();
    }
    erase_if(d_tracks, [](const auto& each) { return each->is_dead(); });
}

signal_news signal_tracker::news_of(burst& each, signal_phase phase)
{
    const bool is_first = each.id < 0;
    if (is_first)
        each.id = d_next_id++;
    const auto edges = each.spectrum.edges();
    each.announced = edges.bins();
    each.restated_s = each.length_s();
    const double bin_hz = d_last->rate_hz / d_size;
    const auto hz = [&](double position) {
        return d_last->center_hz + (position - d_size / 2 - 0.5) * bin_hz;
    };
    const double snr = each.snr();
    return {each.id,
            phase,
            is_first,
            false,
            each.start,
            each.end,
            each.step_s,
            hz(edges.low),
            hz(edges.high),
            each.power() * bin_hz,
            snr,
            std::max(snr, each.peak_snr),
            *d_last};
}

} // namespace gr::specsense
