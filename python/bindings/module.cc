// SPDX-License-Identifier: GPL-3.0-or-later
#include "bindings.h"

PYBIND11_MODULE(specsense_python, module)
{
    py::module::import("gnuradio.gr"); // Registers the blocks' base classes
    bind_dsp(module);
    bind_blocks(module);
    bind_records(module);
    bind_sources(module);
}
