// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/block.h>

#include <mutex>
#include <string>

namespace gr::specsense
{

/*!
 * How a block ends the run when it fails. An exception would end only the block's own
 * thread, and leave the rest of the flowgraph waiting.
 */
class error_report
{
public:
    //! Why this block ended the run, or nothing. Any thread may ask.
    std::string error() const
    {
        const std::lock_guard lock(d_error_mutex);
        return d_error;
    }

protected:
    //! Returns what `work` must return.
    int fail(gr::logger& log, const std::exception& failure)
    {
        log.error("{}", failure.what());
        const std::lock_guard lock(d_error_mutex);
        d_error = failure.what();
        return gr::block::WORK_DONE;
    }

private:
    mutable std::mutex d_error_mutex;
    std::string d_error;
};

} // namespace gr::specsense
