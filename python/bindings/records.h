// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "bindings.h"
#include <pmt/pmt.h>

#include <functional>

//! Any value that a record can hold.
pmt::pmt_t pmt_from_python(const py::handle& value);
py::object python_from_pmt(const pmt::pmt_t& value);

//! Runs an action that a flowgraph's stop may interrupt.
void unless_interrupted(const std::function<void()>& action);
