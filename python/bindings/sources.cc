// SPDX-License-Identifier: GPL-3.0-or-later
#include "bindings.h"
#include <gnuradio/specsense/sample_file.h>

using namespace gr::specsense;

namespace
{

//! A Python function that a flowgraph's thread may call, copy and drop.
class python_function
{
public:
    explicit python_function(py::object function)
        : d_function(new py::object(std::move(function)), [](py::object* held) {
              const py::gil_scoped_acquire gil;
              delete held;
          })
    {
    }

    //! The caller holds the GIL. What Python raises comes out as a read_error.
    template <typename... Args>
    py::object operator()(Args&&... args) const
    {
        try {
            return (*d_function)(std::forward<Args>(args)...);
        } catch (const py::error_already_set& failure) {
            const py::bytes message =
                py::module::import("os").attr("fsencode")(py::str(failure.value()));
            const std::string text = message;
            throw read_error(text.empty() ? failure.what() : text,
                             failure.matches(PyExc_ValueError));
        }
    }

private:
    std::shared_ptr<py::object> d_function;
};

read_hooks make_hooks(const py::object& read_at, const py::object& inspect)
{
    read_hooks hooks;
    if (!read_at.is_none())
        hooks.read_at = [call = python_function(read_at)](
                            uint64_t offset, char* bytes, size_t size) {
            const py::gil_scoped_acquire gil;
            return call(offset, py::memoryview::from_memory(bytes, size)).cast<size_t>();
        };
    if (!inspect.is_none())
        hooks.inspect = [call = python_function(inspect)](std::string_view bytes) {
            const py::gil_scoped_acquire gil;
            call(py::bytes(bytes.data(), bytes.size()));
        };
    return hooks;
}

//! pybind11's own translation would fail on a file's name that is not UTF-8.
void translate_read_error(std::exception_ptr thrown)
{
    try {
        std::rethrow_exception(thrown);
    } catch (const read_error& failure) {
        const auto text =
            py::module::import("os").attr("fsdecode")(py::bytes(failure.what()));
        PyErr_SetObject(failure.bad_input ? PyExc_ValueError : PyExc_RuntimeError,
                        text.ptr());
    }
}

py::object source_error(const sample_source& source)
{
    const py::object error = error_of(source);
    if (error.is_none() || !source.input_is_bad())
        return error;
    return py::handle(PyExc_ValueError)(py::str(error));
}

py::object read_items(sample_file& file, uint64_t start, size_t count)
{
    py::array_t<uint8_t> items(count * file.item_bytes());
    char* const out = reinterpret_cast<char*>(items.mutable_data());
    size_t done = 0;
    while (done < count) {
        const auto got =
            file.read(start + done, count - done, out + done * file.item_bytes());
        if (got < 0)
            break;
        done += got;
    }
    return items[py::slice(0, done * file.item_bytes(), 1)];
}

} // namespace

void bind_sources(py::module& module)
{
    py::register_exception_translator(translate_read_error);

    using numbers = std::vector<uint64_t>;
    py::class_<sample_layout>(
        module, "SampleLayout", "Where a file's IQ samples lie, and how they are coded.")
        .def(py::init<char, int, bool, int, int, numbers, numbers, bool, float, bool>(),
             "kind"_a,
             "value_bytes"_a,
             "big_endian"_a,
             "channels"_a,
             "channel"_a,
             "offsets"_a,
             "counts"_a,
             "open_ended"_a = false,
             "scale"_a = 1,
             "swap_iq"_a = false);

    py::class_<read_hooks>(module, "ReadHooks")
        .def(py::init(&make_hooks),
             "`read_at(offset, buffer)` gives the bytes in place of the file, and "
             "`inspect(bytes)` sees a pipe's first samples. Either may raise.",
             "read_at"_a = py::none(),
             "inspect"_a = py::none());

    py::class_<sample_file>(module, "SampleFile")
        .def(py::init<std::string, sample_layout, bool, read_hooks>(),
             "path"_a,
             "layout"_a,
             "decode"_a,
             "hooks"_a = read_hooks())
        .def("read",
             &read_items,
             "The bytes of `count` items, or of fewer where the file ends.",
             "start"_a,
             "count"_a);

    py::class_<sample_source,
               gr::sync_block,
               gr::block,
               gr::basic_block,
               sample_source::sptr>(
        module, "sample_source", "Plays a file or a pipe. `recording_source` makes one.")
        .def(py::init(&sample_source::make),
             "path"_a,
             "layout"_a,
             "decode"_a,
             "tags"_a,
             "repeat"_a,
             "hooks"_a = read_hooks())
        .def_property_readonly("error", &source_error);
}
