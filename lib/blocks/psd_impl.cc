// SPDX-License-Identifier: GPL-3.0-or-later
#include "spectrum/framer.h"
#include "support.h"
#include <gnuradio/block_detail.h>
#include <gnuradio/buffer_reader.h>
#include <gnuradio/io_signature.h>
#include <gnuradio/specsense/psd.h>

#include <chrono>
#include <mutex>

namespace gr::specsense
{
namespace
{

// Declaring this decimation makes GNU Radio give the block before us a buffer of twice
// as many samples. With the default one the scheduler costs more than the FFTs.
constexpr int BUFFER_HINT_SAMPLES = 1 << 17;
// One USB transfer of an RTL-SDR or a HackRF, which may be under way at a retune.
constexpr double TRANSFER_SAMPLES = 1 << 17;
// A call takes one part of the buffer, so that the block before us can refill meanwhile.
constexpr int BUFFER_PARTS = 4;
constexpr int BATCH_BINS = 1 << 14;

struct tuning_change {
    std::optional<double> center_hz, rate_hz, gain_db;
    bool any() const { return center_hz || rate_hz || gain_db; }
};

std::optional<double> number(const pmt::pmt_t& value)
{
    if (pmt::is_uint64(value))
        return pmt::to_uint64(value);
    if ((pmt::is_real(value) || pmt::is_integer(value)) &&
        std::isfinite(pmt::to_double(value)))
        return pmt::to_double(value);
    return std::nullopt;
}

std::optional<double> positive(std::optional<double> value)
{
    return value > 0.0 ? value : std::nullopt;
}

//! Looks a key up in a dict, or in a single (key . value) pair.
std::optional<double> entry(const pmt::pmt_t& message, const char* name)
{
    const auto key = pmt::intern(name);
    if (pmt::is_pair(message) && pmt::eq(pmt::car(message), key))
        return number(pmt::cdr(message));
    for (auto rest = message; pmt::is_pair(rest); rest = pmt::cdr(rest))
        if (pmt::is_pair(pmt::car(rest)) && pmt::eq(pmt::caar(rest), key))
            return number(pmt::cdar(rest));
    return std::nullopt;
}

std::optional<stream_clock::seconds> tag_time(const pmt::pmt_t& value)
{
    if (!pmt::is_tuple(value) || pmt::length(value) != 2)
        return std::nullopt;
    const auto whole = number(pmt::tuple_ref(value, 0));
    const auto fraction = number(pmt::tuple_ref(value, 1));
    if (!whole || !fraction || std::abs(*whole + *fraction) > 1e11)
        return std::nullopt;
    return stream_clock::seconds(*whole) + *fraction;
}

stream_clock::seconds host_time()
{
    const auto now = std::chrono::system_clock::now().time_since_epoch();
    return std::chrono::duration<stream_clock::seconds>(now).count();
}

void check_rate(double rate_hz)
{
    require(rate_hz > 0 && rate_hz <= 1e12,
            "the sample rate is {}: give a positive number of Hz",
            rate_hz);
}

void check_center(double center_hz)
{
    require(std::abs(center_hz) <= 1e15,
            "the centre frequency is {}: give a number of Hz",
            center_hz);
}

class psd_impl : public psd
{
public:
    psd_impl(double samp_rate,
             double center_freq,
             int fft_size,
             double integration,
             int averages,
             const std::string& window,
             double overlap,
             sample_format format,
             double settling,
             bool follow_tags,
             bool live,
             bool correct)
        : gr::block("specsense_psd",
                    io_signature::make(1, 1, bytes_per_sample(format)),
                    io_signature::makev(1,
                                        3,
                                        {int(sizeof(float)) * fft_size,
                                         sizeof(frame_header),
                                         slices_bytes(fft_size)})),
          d_welch(fft_size, window, overlap, format, correct),
          d_framer(d_welch, samp_rate, center_freq, integration, averages),
          d_frame_samples(d_framer.frame_samples()),
          d_batch_frames(live ? 1 : BATCH_BINS / fft_size), d_settling_s(settling),
          d_follow_tags(follow_tags), d_live(live)
    {
        require(averages ||
                    integration * samp_rate <= d_welch.frame_samples(MAX_FFT_COUNT),
                "an integration of {} s takes over {} FFTs a frame: shorten it",
                integration,
                MAX_FFT_COUNT);
        set_relative_rate(1, BUFFER_HINT_SAMPLES);
        set_tag_propagation_policy(TPP_DONT);
        reserve_frames(*this, 3, fft_size);
        message_port_register_in(pmt::intern("command"));
        set_msg_handler(pmt::intern("command"), [this](const pmt::pmt_t& message) {
            const tuning_change change{entry(message, "freq"),
                                       positive(entry(message, "rate")),
                                       entry(message, "gain")};
            if (!pmt::is_pair(message))
                d_logger->warn("ignored a command that is neither a dict nor a pair");
            request(change);
        });
    }

    void set_center_freq(double center_freq) override
    {
        check_center(center_freq);
        request({center_freq, {}, {}});
    }

    void set_samp_rate(double samp_rate) override
    {
        check_rate(samp_rate);
        request({{}, samp_rate, {}});
    }

    void set_gain(double gain_db) override
    {
        require(std::abs(gain_db) <= 1e6, "the gain is {}: give a number of dB", gain_db);
        request({{}, {}, gain_db});
    }

    uint64_t frame_samples() const override { return d_frame_samples; }

    void forecast(int, gr_vector_int& required) override { required[0] = 1; }

    int general_work(int capacity,
                     gr_vector_int& available,
                     gr_vector_const_void_star& inputs,
                     gr_vector_void_star& outputs) override
    {
        const uint64_t first = d_framer.position();
        d_newest = first + available[0];
        d_welch.keep_slices(outputs.size() > 2);
        apply_requests();
        if (d_live && d_framer.clock().observe_host(d_newest, host_time(), false))
            d_framer.mark_gap();
        get_tags_in_range(d_tags, 0, std::max(first, d_tags_read_until), d_newest);
        std::stable_sort(d_tags.begin(), d_tags.end(), [](const auto& a, const auto& b) {
            return a.offset < b.offset;
        });

        auto tag = d_tags.cbegin();
        const int room = detail()->input(0)->max_possible_items_available();
        const uint64_t last = std::min(d_newest, first + room / BUFFER_PARTS + 1);
        int produced = std::exchange(d_held_frames, 0);
        while (produced < capacity && d_framer.position() < last) {
            const uint64_t position = d_framer.position();
            if (tag != d_tags.cend() && tag->offset == position)
                tag = apply_tags(tag);
            if (!d_framer.frame_ready()) {
                const uint64_t end =
                    tag == d_tags.cend() ? last : std::min(last, tag->offset);
                d_framer.feed(static_cast<const char*>(inputs[0]) +
                                  (position - first) * d_welch.sample_bytes(),
                              end - position);
            }
            if (d_framer.frame_ready()) {
                frame_header header;
                const size_t offset = size_t(produced) * d_welch.fft_size();
                float* slices = nullptr;
                if (outputs.size() > 2)
                    slices =
                        static_cast<float*>(outputs[2]) + SLICE_VALUES_PER_BIN * offset;
                d_framer.emit(static_cast<float*>(outputs[0]) + offset, slices, header);
                if (outputs.size() > 1)
                    static_cast<frame_header*>(outputs[1])[produced] = header;
                produced++;
            }
        }
        consume_each(d_framer.position() - first);
        // While samples wait, so may frames: every later block is cheaper on a batch.
        // The samples that are left ensure another call.
        if (d_framer.position() < d_newest &&
            produced < std::min(capacity, d_batch_frames))
            d_held_frames = produced;
        return produced - d_held_frames;
    }

private:
    using tag_iterator = std::vector<tag_t>::const_iterator;

    void request(const tuning_change& change)
    {
        const std::lock_guard lock(d_request_mutex);
        d_requested = {change.center_hz ? change.center_hz : d_requested.center_hz,
                       change.rate_hz ? change.rate_hz : d_requested.rate_hz,
                       change.gain_db ? change.gain_db : d_requested.gain_db};
    }

    bool apply(const tuning_change& change)
    {
        bool changed = change.rate_hz && d_framer.set_rate(*change.rate_hz);
        changed |= change.center_hz && d_framer.set_center(*change.center_hz);
        changed |= change.gain_db && d_framer.set_gain(*change.gain_db);
        return changed;
    }

    void settle_from(uint64_t sample)
    {
        const uint64_t samples = std::llround(d_settling_s * d_framer.tuning().rate_hz);
        if (d_framer.position())
            d_framer.settle_until(std::max(d_framer.settled_at(), sample + samples));
    }

    void apply_requests()
    {
        const std::lock_guard lock(d_request_mutex);
        if (!apply(std::exchange(d_requested, {})) || !d_framer.position())
            return;
        // All that is already queued, tags too, dates from before the change.
        d_stale_until = d_newest;
        const double rate_hz = d_framer.tuning().rate_hz;
        const double queued_s = d_framer.clock().backlog_s(d_newest, host_time());
        settle_from(d_newest + queued_s * rate_hz +
                    std::min(TRANSFER_SAMPLES, 3 * d_settling_s * rate_hz));
    }

    //! Applies all the tags on one sample together, and returns the first on a later one.
    tag_iterator apply_tags(tag_iterator tag)
    {
        const uint64_t sample = tag->offset;
        tuning_change change;
        std::optional<stream_clock::seconds> time;
        std::optional<bool> settling;
        for (; tag != d_tags.cend() && tag->offset == sample; ++tag) {
            const auto key =
                pmt::is_symbol(tag->key) ? pmt::symbol_to_string(tag->key) : "";
            if (key == "rx_freq")
                change.center_hz = number(tag->value);
            else if (key == "rx_rate")
                change.rate_hz = positive(number(tag->value));
            else if (key == "rx_gain")
                change.gain_db = number(tag->value);
            else if (key == "rx_time")
                time = tag_time(tag->value);
            else if (key == "specsense_settling")
                settling = pmt::is_true(tag->value);
            else if (key == "specsense_hop")
                d_framer.set_hop(entry(tag->value, "hop").value_or(-1),
                                 entry(tag->value, "sweep").value_or(0),
                                 entry(tag->value, "width_hz").value_or(0));
        }
        d_tags_read_until = sample + 1;

        const bool announced = change.center_hz || change.rate_hz;
        if (!d_follow_tags || sample < d_stale_until)
            change = {{}, {}, change.gain_db};
        warn_if_decimated(change.rate_hz);
        // A tag that comes while settling marks the retune that a setter foretold.
        const bool retuned =
            apply(change) || (announced && sample < d_framer.settled_at());
        if (retuned)
            settle_from(sample);
        if (settling)
            d_framer.settle_until(*settling ? UINT64_MAX : sample);

        if (time ? d_framer.clock().stamp(sample, *time)
                 : announced && !retuned && !settling && sample) {
            d_framer.mark_gap();
            if (d_live)
                d_framer.clock().observe_host(d_newest, host_time(), true);
        }
        return tag;
    }

    void warn_if_decimated(std::optional<double> tagged_hz)
    {
        const double set_hz = d_framer.tuning().rate_hz;
        if (!d_framer.position() && tagged_hz && std::abs(*tagged_hz / set_hz - 1) > 0.01)
            d_logger->warn("using the rx_rate tag's {} Hz, not the {} Hz that was set; "
                           "after a resampler, turn follow_tags off",
                           *tagged_hz,
                           set_hz);
    }

    welch d_welch;
    framer d_framer;
    const uint64_t d_frame_samples;
    const int d_batch_frames;
    int d_held_frames = 0; //!< Written to the outputs, but not yet handed on
    const double d_settling_s;
    const bool d_follow_tags;
    const bool d_live;
    std::mutex d_request_mutex;
    tuning_change d_requested;
    std::vector<tag_t> d_tags;
    uint64_t d_newest = 0;
    uint64_t d_tags_read_until = 0;
    uint64_t d_stale_until = 0;
};

} // namespace

psd::sptr psd::make(double samp_rate,
                    double center_freq,
                    int fft_size,
                    double integration,
                    int averages,
                    const std::string& window,
                    double overlap,
                    const std::string& format,
                    double settling,
                    bool follow_tags,
                    bool live,
                    bool correct)
{
    check_rate(samp_rate);
    check_center(center_freq);
    check_fft_size(fft_size);
    require(integration > 0, "the integration is {}: give a positive time", integration);
    require(averages >= 0 && averages <= MAX_FFT_COUNT,
            "{} averages: use 1 to {}, or 0 to follow the integration time",
            averages,
            MAX_FFT_COUNT);
    require(settling >= 0 && settling <= 60, "settling is {} s: use 0 to 60", settling);
    return gnuradio::make_block_sptr<psd_impl>(samp_rate,
                                               center_freq,
                                               fft_size,
                                               integration,
                                               averages,
                                               window,
                                               overlap,
                                               parse_sample_format(format),
                                               settling,
                                               follow_tags,
                                               live,
                                               correct);
}

} // namespace gr::specsense
