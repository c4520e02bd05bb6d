// SPDX-License-Identifier: GPL-3.0-or-later
#include "signal_tracker.h"
#include "products.h"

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
constexpr double LONGEST_SILENCE_S = 10; // Between two updates of one signal
// A signal is announced again when this share of its band lies outside the one announced.
constexpr float OUTGROWN_SHARE = 0.2f;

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
    if (!frame.scores) {
        const double length_s = header.sample_count / header.rate_hz;
        for (const auto& each : d_tracks)
            each->pass({header.elapsed_s + length_s,
                        double(header.sample_start + header.sample_count)},
                       length_s);
        return report(news);
    }
    if (!d_last)
        tune(header, frame.size);
    d_last = header;
    d_view.read(frame, d_watched);
    d_watched_until = d_view.end();
    auto flashes = d_flash_finder.find(d_view, frame);
    for (auto& each : flashes)
        if (each.is_real)
            news.push_back(news_of(each, signal_phase::end));
    const auto rest = flashes.empty() ? frame : d_flash_finder.without_flashes(frame);
    if (!flashes.empty())
        d_view.read(rest, d_watched);

    std::vector<bin_range> known_bands;
    for (const auto& each : d_tracks)
        if (each->is_settled())
            known_bands.push_back(each->band());
    const auto segments = segments_of(d_view, known_bands, d_ignored);
    associate(d_view, segments, d_watched_since, d_tracks);
    for (const auto& each : d_tracks)
        if (!each->is_dead())
            each->advance(d_view);
    suspect_products(d_view, d_tracks);
    report(news);
}

void signal_tracker::finish(std::vector<signal_news>& news)
{
    for (const auto& each : d_tracks)
        each->finish(d_watched_until);
    report(news);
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
    each.is_real =
        owner.evidence() > std::log(frames) ||
        (snr > PLAIN_SNR && snr * each.spectrum.edges().bins().size() > PLAIN_LINE_BINS &&
         owner.best_evidence() > PLAIN_EVIDENCE) ||
        (snr > CLEAR_SNR && owner.best_evidence() > CLEAR_EVIDENCE && !d_last->plateau);
}

void signal_tracker::report_open(const track& owner,
                                 burst& each,
                                 std::vector<signal_news>& news)
{
    confirm(owner, each);
    if (each.id < 0) {
        // Its first frame may hold no more than its edge.
        if (each.is_real && owner.frames() > 1 && !owner.is_dead() &&
            !is_product(owner, each, false))
            news.push_back(news_of(each, signal_phase::begin));
    } else if (owner.is_dead()) {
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
    for (const auto& owner : d_tracks) {
        for (auto& each : owner->ended) {
            confirm(*owner, each);
            if (each.id >= 0 || (each.is_real && !is_product(*owner, each, true)))
                news.push_back(news_of(each, signal_phase::end));
        }
        owner->ended.clear();
        if (owner->open)
            report_open(*owner, *owner->open, news);
    }
    d_tracks.erase(std::remove_if(d_tracks.begin(),
                                  d_tracks.end(),
                                  [](const auto& each) { return each->is_dead(); }),
                   d_tracks.end());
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
