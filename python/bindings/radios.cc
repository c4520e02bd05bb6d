// SPDX-License-Identifier: GPL-3.0-or-later
#include "bindings.h"
#include <gnuradio/specsense/repeat_guard.h>

using namespace gr::specsense;

void bind_radios(py::module& module)
{
    py::class_<repeat_guard,
               gr::sync_block,
               gr::block,
               gr::basic_block,
               repeat_guard::sptr>(module, "repeat_guard")
        .def(py::init(&repeat_guard::make), "transfer_samples"_a, "ring_transfers"_a);
}
