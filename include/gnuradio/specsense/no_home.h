// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/specsense/api.h>

namespace gr::specsense
{

/*!
 * \brief Lets flowgraphs start without a home folder that can be written, as in a
 * service.
 *
 * For its first buffer, GNU Radio finds a kind of shared memory that works, and throws if
 * it cannot note that in the home folder. So this makes that buffer under a borrowed one.
 * It changes the environment for a moment: call it early, as the Python module does.
 */
SPECSENSE_API void allow_buffers_without_home();

} // namespace gr::specsense
