// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "bindings.h"
#include <pmt/pmt.h>

//! Any value that a record can hold.
pmt::pmt_t pmt_from_python(const py::handle& value);
py::object python_from_pmt(const pmt::pmt_t& value);
