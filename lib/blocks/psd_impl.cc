// SPDX-License-Identifier: GPL-3.0-or-later
#include "spectrum/framer.h"
#include "stream/tags.h"
#include "support.h"
#include <gnuradio/block_detail.h>
#include <gnuradio/buffer_reader.h>
#include <gnuradio/io_signature.h>
#include <gnuradio/specsense/psd.h>

#include <utility>

namespace gr::specsense
{
namespace
{

// Declaring this decimation makes GNU Radio give the block before us a buffer of twice
// as many samples. With the default one the scheduler costs more than the FFTs.
constexpr int BUFFER_HINT_SAMPLES = 1 << 17;
// A call takes one part of the buffer, so that the block before us can refill meanwhile.
constexpr int BUFFER_PARTS = 4;
constexpr int BATCH_BINS = 1 << 14;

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
          d_stream(
              {samp_rate, center_freq, fft_size, settling, follow_tags, follow_tags}),
          d_framer(d_welch, d_stream, integration, averages),
          d_frame_samples(d_framer.frame_samples()),
          d_batch_frames(live ? 1 : BATCH_BINS / fft_size), d_live(live)
    {
        require(averages ||
                    integration * samp_rate <= d_welch.frame_samples(MAX_FFT_COUNT),
                "an integration of {} s needs more than {} FFTs per frame: shorten it",
                integration,
                MAX_FFT_COUNT);
        set_relative_rate(1, BUFFER_HINT_SAMPLES);
        set_tag_propagation_policy(TPP_DONT);
        reserve_frames(*this, 3, fft_size);
        message_port_register_in(pmt::intern("command"));
        set_msg_handler(pmt::intern("command"), [this](const pmt::pmt_t& message) {
            if (!pmt::is_pair(message))
                d_logger->warn("ignored a command that is neither a dict nor a pair");
            d_stream.request(read_command(message));
        });
    }

    void set_center_freq(double center_freq) override
    {
        check_center(center_freq);
        d_stream.request({center_freq, {}, {}});
    }

    void set_samp_rate(double samp_rate) override
    {
        check_rate(samp_rate);
        d_stream.request({{}, samp_rate, {}});
    }

    void set_gain(double gain_db) override
    {
        require(std::abs(gain_db) <= 1e6, "the gain is {}: give a number of dB", gain_db);
        d_stream.request({{}, {}, gain_db});
    }

    void set_usable_share(double usable_share) override
    {
        require(usable_share > 0 && usable_share <= 1,
                "the usable share is {}: give a share of the span, up to 1",
                usable_share);
        d_stream.set_usable_share(usable_share);
    }

    uint64_t frame_samples() const override { return d_frame_samples; }
    uint64_t samples_read() const override { return d_framer.position(); }

    bool start() override
    {
        d_held_frames = 0; // They went with the buffers, if this is a restart
        d_stream.start();
        return true;
    }

    void forecast(int, gr_vector_int& required) override { required[0] = 1; }

    int general_work(int capacity,
                     gr_vector_int& available,
                     gr_vector_const_void_star& inputs,
                     gr_vector_void_star& outputs) override
    {
        const uint64_t first = d_framer.position(), newest = first + available[0];
        d_welch.keep_slices(outputs.size() > 2);
        follow_stream(first, newest);

        const auto* samples = static_cast<const char*>(inputs[0]);
        const int room = detail()->input(0)->max_possible_items_available();
        const uint64_t last = std::min(newest, first + room / BUFFER_PARTS + 1);
        int produced = std::exchange(d_held_frames, 0);
        while (produced < capacity && d_framer.position() < last) {
            const uint64_t position = d_framer.position();
            d_framer.feed(samples + (position - first) * d_welch.sample_bytes(),
                          last - position);
            if (d_framer.frame_ready())
                write_frame(outputs, produced++);
        }
        consume_each(d_framer.position() - first);
        // While samples wait, so may frames: every later block is cheaper on a batch.
        // The samples that are left ensure another call.
        if (d_framer.position() < newest && produced < std::min(capacity, d_batch_frames))
            d_held_frames = produced;
        return produced - d_held_frames;
    }

private:
    void follow_stream(uint64_t first, uint64_t newest)
    {
        std::vector<tag_t> tags;
        get_tags_in_window(tags, 0, 0, newest - first);
        // GNU Radio counts from zero again when a flowgraph is restarted or unlocked.
        for (auto& tag : tags)
            tag.offset += first - nitems_read(0);
        std::optional<host_time> now;
        if (d_live)
            now = host_time::now();
        if (d_stream.arrive(first, newest, std::move(tags), now))
            d_framer.cut();
    }

    void write_frame(gr_vector_void_star& outputs, int index)
    {
        const size_t offset = size_t(index) * d_welch.fft_size();
        float* slices = nullptr;
        if (outputs.size() > 2)
            slices = static_cast<float*>(outputs[2]) + SLICE_VALUES_PER_BIN * offset;
        frame_header header;
        d_framer.emit(static_cast<float*>(outputs[0]) + offset, slices, header);
        if (outputs.size() > 1)
            static_cast<frame_header*>(outputs[1])[index] = header;
    }

    welch d_welch;
    stream_follower d_stream;
    framer d_framer;
    const uint64_t d_frame_samples;
    const int d_batch_frames;
    int d_held_frames = 0; //!< Written to the outputs, but not yet handed on
    const bool d_live;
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
