// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/block.h>
#include <gnuradio/block_detail.h>
#include <gnuradio/block_registry.h>
#include <gnuradio/buffer_reader.h>
#include <gnuradio/specsense/input_end.h>
#include <gnuradio/specsense/paced_port.h>

#include <boost/thread/thread.hpp>

#include <chrono>

namespace gr::specsense
{
namespace
{

//! GNU Radio itself trims the queue of a port that has no handler.
bool has_handler(basic_block& subscriber, const pmt::pmt_t& port)
{
    struct exposed : basic_block {
        using basic_block::has_msg_handler;
    };
    return (subscriber.*&exposed::has_msg_handler)(port);
}

bool has_ended(const basic_block_sptr& subscriber)
{
    const auto block = std::dynamic_pointer_cast<gr::block>(subscriber);
    return block && block->detail() && (block->finished() || block->detail()->done());
}

void wait_for_room(const basic_block_sptr& subscriber,
                   const pmt::pmt_t& port,
                   double limit_s)
{
    using clock = std::chrono::steady_clock;
    const auto start = clock::now();
    while (subscriber->nmsgs(port) >= MAX_BACKLOG && !has_ended(subscriber)) {
        if (limit_s &&
            std::chrono::duration<double>(clock::now() - start).count() > limit_s)
            throw std::runtime_error(fmt::format(
                "block '{}' has taken no message for {} s; it may have failed",
                subscriber->alias(),
                limit_s));
        // Boost's sleep, because top_block.stop() can interrupt it.
        boost::this_thread::sleep(boost::posix_time::milliseconds(1));
    }
}

} // namespace

bool input_has_ended(const gr::basic_block_sptr& block)
{
    const auto input = dynamic_cast<gr::block&>(*block).detail()->input(0);
    const gr::thread::scoped_lock guard(*input->mutex());
    return input->done() && !input->items_available();
}

bool publish_paced(gr::basic_block& sender,
                   const pmt::pmt_t& port,
                   const pmt::pmt_t& message,
                   bool live,
                   double stall_limit_s)
{
    bool reached_all = true;
    for (auto rest = sender.message_subscribers(port); pmt::is_pair(rest);
         rest = pmt::cdr(rest)) {
        const auto subscriber = global_block_registry.block_lookup(pmt::caar(rest));
        const auto input = pmt::cdar(rest);
        if (has_ended(subscriber))
            throw std::runtime_error(fmt::format(
                "block '{}' has ended, and takes no more messages", subscriber->alias()));
        if (has_handler(*subscriber, input)) {
            if (!live)
                wait_for_room(subscriber, input, stall_limit_s);
            if (subscriber->nmsgs(input) >= MAX_BACKLOG) {
                reached_all = false;
                continue;
            }
        }
        subscriber->post(input, message);
    }
    return reached_all;
}

} // namespace gr::specsense
