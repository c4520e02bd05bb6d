// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/io_signature.h>
#include <gnuradio/specsense/sample_file.h>

#include <boost/thread/thread.hpp>

#include <atomic>

namespace gr::specsense
{
namespace
{

class sample_source_impl : public sample_source
{
public:
    sample_source_impl(std::unique_ptr<sample_file> file,
                       const std::vector<tag_t>& tags,
                       bool repeat)
        : gr::sync_block("specsense_sample_source",
                         io_signature::make(0, 0, 0),
                         io_signature::make(1, 1, file->item_bytes())),
          d_file(std::move(file)), d_tags(tags), d_repeat(repeat)
    {
    }

    int work(int capacity, gr_vector_const_void_star&, gr_vector_void_star& out) override
    {
        int64_t count;
        try {
            count = read(capacity, static_cast<char*>(out[0]));
        } catch (const read_error& failure) {
            d_input_is_bad = failure.bad_input;
            return fail(*d_logger, failure);
        }
        if (count < 0)
            return WORK_DONE;
        const uint64_t pass_start = nitems_written(0) - d_position;
        d_position += count;
        while (d_next_tag < d_tags.size() && d_tags[d_next_tag].offset < d_position) {
            const auto& tag = d_tags[d_next_tag++];
            add_item_tag(0, pass_start + tag.offset, tag.key, tag.value);
        }
        return count;
    }

    bool input_is_bad() const override { return d_input_is_bad; }

private:
    //! Never 0: GNU Radio would then rest this block for 250 ms, and a pipe would
    //! overflow.
    int64_t read(int capacity, char* items)
    {
        for (;; boost::this_thread::interruption_point()) {
            const int64_t count = d_file->read(d_position, capacity, items);
            if (count < 0 && d_repeat && d_position)
                d_position = d_next_tag = 0;
            else if (count)
                return count;
        }
    }

    const std::unique_ptr<sample_file> d_file;
    const std::vector<tag_t> d_tags;
    const bool d_repeat;
    uint64_t d_position = 0;
    size_t d_next_tag = 0;
    std::atomic<bool> d_input_is_bad = false;
};

} // namespace

sample_source::sptr sample_source::make(const std::string& path,
                                        const sample_layout& layout,
                                        bool decode,
                                        const std::vector<tag_t>& tags,
                                        bool repeat,
                                        const read_hooks& hooks)
{
    return gnuradio::make_block_sptr<sample_source_impl>(
        std::make_unique<sample_file>(path, layout, decode, hooks), tags, repeat);
}

} // namespace gr::specsense
