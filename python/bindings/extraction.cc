// SPDX-License-Identifier: GPL-3.0-or-later
#include "bindings.h"
#include <gnuradio/specsense/downconverter.h>
#include <gnuradio/specsense/sensor_position.h>
#include <pmt/pmt.h>

using namespace gr::specsense;

namespace
{

using samples = py::array_t<gr_complex, py::array::c_style | py::array::forcecast>;

samples convert(const downconverter& converter,
                const py::array_t<uint8_t, py::array::c_style>& bytes,
                const std::string& format_name,
                int64_t index,
                size_t before,
                size_t after)
{
    const auto format = parse_sample_format(format_name);
    const size_t count = bytes.size() / bytes_per_sample(format);
    samples output(converter.output_count(before + count + after));
    const void* const input = bytes.data();
    gr_complex* const outputs = output.mutable_data();
    {
        const py::gil_scoped_release unlocked;
        converter.convert(input, format, count, index, before, after, outputs);
    }
    return output;
}

} // namespace

void bind_extraction(py::module& module)
{
    py::class_<downconverter>(
        module, "Downconverter", "Shifts, filters and decimates any part of a stream.")
        .def(py::init<double, int, std::vector<float>, std::vector<float>>(),
             "shift"_a,
             "decimation"_a,
             "first_taps"_a,
             "second_taps"_a)
        .def_property_readonly("reach",
                               &downconverter::reach,
                               "The inputs that an output needs on each side of its own.")
        .def("convert",
             &convert,
             "bytes"_a,
             "format"_a,
             "index"_a,
             "before"_a = 0,
             "after"_a = 0,
             "`index` is the first input's, and sets the phase. Zeros go before and "
             "after.");

    module.def("sensor_position",
               &sensor_position,
               "block"_a,
               "In `start`: the number that the sensor on the same buffer gives the next "
               "sample, or None.");
    module.def(
        "c32vector",
        [](const samples& iq) { return pmt::init_c32vector(iq.size(), iq.data()); },
        "samples"_a,
        "pmt.init_c32vector makes a Python object of each sample.");
    module.def(
        "bytes_at",
        [](const py::capsule& buffer, size_t count) {
            return py::array_t<uint8_t>(count, buffer.get_pointer<uint8_t>(), buffer);
        },
        "A view of a buffer that the scheduler has handed to a Python block.");
}
