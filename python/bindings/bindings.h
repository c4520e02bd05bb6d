// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <pybind11/complex.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

namespace py = pybind11;
using namespace py::literals;

//! A block's `error`, as Python blocks have it: an exception, or None.
template <typename Block>
py::object error_of(const Block& block)
{
    const auto message = block.error();
    if (message.empty())
        return py::none();
    // It may name a file, whose name need not be UTF-8.
    const auto text = py::module::import("os").attr("fsdecode")(py::bytes(message));
    return py::handle(PyExc_RuntimeError)(text);
}

void bind_dsp(py::module& module);
void bind_blocks(py::module& module);
void bind_extraction(py::module& module);
void bind_narrowband(py::module& module);
void bind_radios(py::module& module);
void bind_records(py::module& module);
void bind_sources(py::module& module);
void bind_stream(py::module& module);
