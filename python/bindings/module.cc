// SPDX-License-Identifier: GPL-3.0-or-later
#include "bindings.h"
#include <gnuradio/specsense/no_home.h>

PYBIND11_MODULE(specsense_python, module)
{
    py::module::import("gnuradio.gr"); // Registers the blocks' base classes
    gr::specsense::allow_buffers_without_home();
    bind_dsp(module);
    bind_blocks(module);
    bind_extraction(module);
    bind_radios(module);
    bind_records(module);
    bind_sources(module);
    bind_stream(module);
    bind_narrowband(module);
}
