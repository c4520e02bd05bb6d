// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <pybind11/complex.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

namespace py = pybind11;
using namespace py::literals;

void bind_dsp(py::module& module);
void bind_blocks(py::module& module);
void bind_records(py::module& module);
void bind_sources(py::module& module);
