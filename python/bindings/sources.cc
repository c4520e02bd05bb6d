// SPDX-License-Identifier: GPL-3.0-or-later
#include "bindings.h"
#include <gnuradio/specsense/sample_file.h>

using namespace gr::specsense;

namespace
{

py::array_t<uint8_t> read_items(sample_file& file, uint64_t start, size_t count)
{
    py::array_t<uint8_t> items(count * file.item_bytes());
    char* const out = reinterpret_cast<char*>(items.mutable_data());
    for (size_t done = 0; done < count;) {
        const auto got =
            file.read(start + done, count - done, out + done * file.item_bytes());
        if (got < 0)
            throw py::value_error("the file ends before those samples");
        done += got;
    }
    return items;
}

} // namespace

void bind_sources(py::module& module)
{
    using numbers = std::vector<uint64_t>;
    py::class_<sample_layout>(module, "SampleLayout")
        .def(py::init<char, int, bool, int, int, numbers, numbers>());

    py::class_<sample_file>(module, "SampleFile")
        .def(py::init<std::string, sample_layout, bool>())
        .def("read", &read_items, "start"_a, "count"_a);

    py::class_<sample_source,
               gr::sync_block,
               gr::block,
               gr::basic_block,
               sample_source::sptr>(module, "sample_source")
        .def(py::init(&sample_source::make))
        .def_property_readonly("error", &error_of<sample_source>);
}
