// SPDX-License-Identifier: GPL-3.0-or-later
#include "cells.h"
#include "decide/band_power.h"
#include "entries.h"
#include "level_entries.h"
#include "occupancy_pdu.h"
#include "signal_pdu.h"
#include "support.h"
#include <gnuradio/block_detail.h>
#include <gnuradio/buffer_reader.h>
#include <gnuradio/io_signature.h>
#include <gnuradio/specsense/decide.h>
#include <gnuradio/specsense/paced_port.h>
#include <gnuradio/specsense/welch.h>

#include <atomic>
#include <cmath>
#include <mutex>

namespace gr::specsense
{
namespace
{

// News that a subscriber has missed waits for its next message, up to this many items.
constexpr size_t MOST_UNSENT_NEWS = 4096;

class decide_impl : public decide
{
public:
    decide_impl(int fft_size,
                const band_plan& plan,
                const calibration& table,
                int spectrum_bins,
                bool live,
                double stall_limit,
                double false_signal_interval,
                const level_scale& levels,
                std::optional<double> recorded_gain)
        : gr::sync_block("specsense_decide",
                         io_signature::makev(4,
                                             5,
                                             {int(sizeof(float)) * fft_size,
                                              int(sizeof(float)) * fft_size,
                                              int(sizeof(float)) * fft_size,
                                              sizeof(frame_header),
                                              slices_bytes(fft_size)}),
                         io_signature::make(0, 0, 0)),
          d_size(fft_size), d_plan(plan), d_judge(table),
          d_spectrum_bins(std::min(spectrum_bins, fft_size)), d_live(live),
          d_stall_limit_s(stall_limit), d_names(plan), d_levels(levels),
          d_recorded_gain_db(recorded_gain.value_or(NAN))
    {
        message_port_register_out(d_port);
        message_port_register_out(d_signals_port);
        if (false_signal_interval)
            d_tracker.emplace(table, plan, false_signal_interval);
    }

    void set_pfa(double pfa) override
    {
        require(pfa >= 1e-9 && pfa <= 0.5,
                "the false-alarm rate is {}: use 1e-9 to 0.5",
                pfa);
        const std::lock_guard lock(d_mutex);
        d_settings.pfa = pfa;
    }

    void set_hold(double on_hold, double off_hold) override
    {
        require(on_hold >= 0 && off_hold >= 0,
                "the hold times are {} s and {} s: neither may be negative",
                on_hold,
                off_hold);
        const std::lock_guard lock(d_mutex);
        d_settings.on_hold_s = on_hold;
        d_settings.off_hold_s = off_hold;
    }

    void set_run(const pmt::pmt_t& run) override
    {
        const std::lock_guard lock(d_mutex);
        d_next_run = run;
    }

    uint64_t dropped_frames() const override { return d_dropped; }

    bool refused_gain() const override { return d_refused_gain; }

    pmt::pmt_t last_signals() override
    {
        const std::lock_guard lock(d_mutex);
        return d_last_signals;
    }

    bool start() override
    {
        d_holds_frame = false; // It went with the buffers, if this is a restart
        return true;
    }

    // GNU Radio ends a sink whose input has ended without a last call, and tells its
    // subscribers before `stop`. So the last frame is left unconsumed once it has been
    // reported, and that makes one more call in which to end the signals.
    void forecast(int frames, gr_vector_int& required) override
    {
        std::fill(required.begin(),
                  required.end(),
                  d_holds_frame && !has_ended() ? std::max(frames, 2) : frames);
    }

    int work(int frames, gr_vector_const_void_star& inputs, gr_vector_void_star&) override
    {
        std::unique_lock lock(d_mutex);
        const auto settings = d_settings;
        if (d_next_run)
            d_unsent_run = std::exchange(d_next_run, nullptr);
        lock.unlock();
        try {
            if (d_holds_frame && has_ended())
                return end_signals();
            frames = std::max(frames, 1 + d_holds_frame); // As `forecast` required
            for (int f = d_holds_frame; f < frames; f++) {
                const auto bins = [&](int input) {
                    return static_cast<const float*>(inputs[input]) + size_t(f) * d_size;
                };
                auto header = static_cast<const frame_header*>(inputs[3])[f];
                if (std::isnan(header.gain_db))
                    header.gain_db = d_recorded_gain_db;
                const float* slices = nullptr;
                if (inputs.size() > 4)
                    slices = static_cast<const float*>(inputs[4]) +
                             size_t(f) * d_size * SLICE_VALUES_PER_BIN;
                report({header, d_size, bins(0), bins(1), bins(2), slices}, settings);
            }
        } catch (const std::exception& failure) {
            return fail(*d_logger, failure);
        }
        d_holds_frame = d_tracker.has_value();
        return frames - d_holds_frame;
    }

private:
    //! Whether some input has nothing more to give than the frame that is held.
    bool has_ended() const
    {
        for (int port = 0; port < detail()->ninputs(); port++)
            if (const auto input = detail()->input(port);
                input->done() && input->items_available() < 2)
                return true;
        return false;
    }

    int end_signals()
    {
        d_tracker->finish(d_news);
        send_news();
        const std::lock_guard lock(d_mutex);
        d_last_signals = vector_of(std::exchange(d_unsent_news, {}));
        return WORK_DONE;
    }

    void send_news()
    {
        const bool has_subscriber = pmt::is_pair(message_subscribers(d_signals_port));
        const auto send = [&](const pmt::pmt_t& entries) {
            publish_paced(*this,
                          d_signals_port,
                          pmt::cons(entries, pmt::make_f32vector(0, 0)),
                          d_live,
                          d_stall_limit_s);
        };
        for (auto& news : d_news) {
            const auto entries = signal_entries(news, d_names, d_levels);
            if (d_unsent_news.size() < MOST_UNSENT_NEWS + d_news.size())
                d_unsent_news.push_back(entries);
            if (!has_subscriber || news.is_routine)
                continue;
            if (news.is_first && news.phase == signal_phase::end) {
                news.phase = signal_phase::begin;
                send(signal_entries(news, d_names, d_levels));
            }
            send(entries);
        }
        d_news.clear();
    }

    //! A signal's power is a mean, so no signal goes on from one gain to another.
    void change_gain(float gain_db)
    {
        if (d_tracker) {
            d_tracker->finish(d_news);
            send_news();
        }
        d_refused_gain = true; // Unless the next line returns
        d_levels.set_gain(gain_db);
        d_refused_gain = false;
        d_gain_db = gain_db;
        d_tuning = {};
    }

    void report(frame_inputs frame, const judge_settings& settings)
    {
        const auto& header = frame.header;
        if (!d_gain_db || (*d_gain_db != header.gain_db &&
                           !(std::isnan(*d_gain_db) && std::isnan(header.gain_db))))
            change_gain(header.gain_db);
        const auto tuning =
            std::tuple(header.center_hz, header.rate_hz, header.hop, header.usable_share);
        if (tuning != d_tuning) {
            d_tuning = tuning;
            d_layout = lay_out(d_plan, header, d_size);
            d_entries.tune(d_layout, header);
            if (d_levels.gives_dbm())
                d_level_entries.tune(d_levels, d_layout, header, d_spectrum_bins);
        }
        const bool skipped = !header.flags && std::isnan(frame.scores[0]);
        d_dropped += skipped;
        if (header.flags || skipped)
            frame.scores = nullptr;
        if (!header.flags && !header.corrected) {
            d_without_dc.assign(frame.spectrum, frame.spectrum + d_size);
            bridge_dc(d_without_dc.data(), d_size);
            frame.spectrum = d_without_dc.data();
        }
        const auto& bands = d_judge.judge(d_layout, frame, settings);
        summarise_spectrum(header, frame.spectrum);
        auto entries = d_entries.of(header, d_dropped);
        if (d_levels.gives_dbm())
            entries = d_level_entries.added_to(entries, bands.power_db, d_spectrum_db);
        if (d_unsent_run)
            ADD(entries, "run", d_unsent_run);
        if (d_tracker) {
            d_tracker->process(frame, d_news);
            send_news();
        }
        if (!d_unsent_news.empty())
            ADD(entries, "signals", vector_of(d_unsent_news));
        const auto message = occupancy_pdu(
            entries, header, bands, skipped ? "dropped" : nullptr, d_spectrum_db);
        if (publish_paced(*this, d_port, message, d_live, d_stall_limit_s)) {
            d_unsent_run = nullptr;
            d_unsent_news.clear();
        } else if (d_live) {
            d_dropped += !skipped;
        }
    }

    //! dBFS in each of a few equal parts of the span.
    void summarise_spectrum(const frame_header& header, const float* spectrum)
    {
        d_spectrum_db.resize(header.flags ? 0 : d_spectrum_bins);
        const double bins = double(d_size) / std::max(d_spectrum_bins, 1);
        for (size_t part = 0; part < d_spectrum_db.size(); part++) {
            const double end = std::min<double>((part + 1) * bins, d_size);
            const double density = sum_between(spectrum, d_size, part * bins, end);
            d_spectrum_db[part] =
                10 * std::log10(std::max(density * header.rate_hz / d_size, 1e-300));
        }
    }

    const pmt::pmt_t d_port = pmt::intern("occupancy");
    const pmt::pmt_t d_signals_port = pmt::intern("signals");
    const int d_size;
    const band_plan d_plan;
    band_judge d_judge;
    const int d_spectrum_bins;
    const bool d_live;
    const double d_stall_limit_s;
    const channel_names d_names;
    level_scale d_levels;
    level_entries d_level_entries;
    const float d_recorded_gain_db;
    std::optional<float> d_gain_db; //!< Of the frame before
    std::atomic<bool> d_refused_gain{false};
    std::optional<signal_tracker> d_tracker;
    std::vector<signal_news> d_news;
    std::vector<pmt::pmt_t> d_unsent_news;
    pmt::pmt_t d_last_signals = vector_of({});
    bool d_holds_frame = false;
    std::mutex d_mutex;
    judge_settings d_settings{};
    std::atomic<uint64_t> d_dropped{0};
    std::tuple<double, double, int, float> d_tuning{};
    std::vector<band_bins> d_layout;
    steady_entries d_entries;
    pmt::pmt_t d_next_run, d_unsent_run;
    std::vector<float> d_without_dc, d_spectrum_db;
};

} // namespace

decide::sptr decide::make(int fft_size,
                          const band_plan& plan,
                          const calibration& table,
                          double pfa,
                          double on_hold,
                          double off_hold,
                          int spectrum_bins,
                          bool live,
                          double stall_limit,
                          double false_signal_interval,
                          const level_scale& levels,
                          std::optional<double> recorded_gain)
{
    require(false_signal_interval == 0 ||
                (false_signal_interval >= 1 && false_signal_interval <= 1e9),
            "the time between false signals is {} s: use 1 to 1e9",
            false_signal_interval);
    require(plan.equal_bands >= 1 && plan.equal_bands <= MAX_BANDS &&
                plan.channels.size() <= MAX_BANDS,
            "a plan has 1 to {} bands",
            MAX_BANDS);
    for (const auto& band : plan.channels)
        require(band.low_hz < band.high_hz && std::isfinite(band.high_hz - band.low_hz),
                "channel '{}' has no width",
                band.name);
    require(spectrum_bins >= 0, "spectrum_bins is {}: use 0 or more", spectrum_bins);
    auto block = gnuradio::make_block_sptr<decide_impl>(check_fft_size(fft_size),
                                                        plan,
                                                        table,
                                                        spectrum_bins,
                                                        live,
                                                        stall_limit,
                                                        false_signal_interval,
                                                        levels,
                                                        recorded_gain);
    block->set_pfa(pfa);
    block->set_hold(on_hold, off_hold);
    return block;
}

} // namespace gr::specsense
