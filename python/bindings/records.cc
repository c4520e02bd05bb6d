// SPDX-License-Identifier: GPL-3.0-or-later
// pmt.to_python and pmt.to_pmt go through Python lists, and cost more than the model.
#include "records.h"
#include <gnuradio/specsense/input_end.h>
#include <gnuradio/specsense/paced_port.h>

#include <boost/thread/thread.hpp>

#include <cstring>
#include <unordered_map>

namespace
{

template <typename T>
py::object array_of(const pmt::pmt_t& vector)
{
    py::array_t<T> array(pmt::length(vector)); // Given the data, it would make two
    size_t bytes;
    if (array.size()) {
        const void* data = pmt::uniform_vector_elements(vector, bytes);
        std::memcpy(array.mutable_data(), data, bytes);
    }
    return std::move(array);
}

py::dict dict_to_python(const pmt::pmt_t& entries);

py::object to_python(const pmt::pmt_t& value)
{
    if (pmt::is_null(value))
        return py::none();
    if (pmt::is_symbol(value))
        return py::str(pmt::symbol_to_string(value));
    if (pmt::is_real(value))
        return py::float_(pmt::to_double(value));
    if (pmt::is_uint64(value))
        return py::int_(pmt::to_uint64(value));
    if (pmt::is_integer(value))
        return py::int_(pmt::to_long(value));
    if (pmt::is_bool(value))
        return py::bool_(pmt::to_bool(value));
    if (pmt::is_f32vector(value))
        return array_of<float>(value);
    if (pmt::is_f64vector(value))
        return array_of<double>(value);
    if (pmt::is_u8vector(value))
        return array_of<uint8_t>(value);
    if (pmt::is_s32vector(value))
        return array_of<int32_t>(value);
    if (pmt::is_dict(value))
        return dict_to_python(value);
    const bool is_tuple = pmt::is_tuple(value);
    if (!is_tuple && !pmt::is_vector(value))
        throw py::value_error("not a value of an occupancy message");
    py::list items;
    for (size_t i = 0; i < pmt::length(value); i++)
        items.append(
            to_python(is_tuple ? pmt::tuple_ref(value, i) : pmt::vector_ref(value, i)));
    return is_tuple ? py::object(py::tuple(items)) : py::object(items);
}

template <typename T>
std::vector<T> elements(const py::handle& value)
{
    const auto array = value.cast<py::array_t<T, py::array::c_style>>();
    return {array.data(), array.data() + array.size()};
}

pmt::pmt_t to_pmt(const py::handle& value)
{
    if (value.is_none())
        return pmt::PMT_NIL;
    if (py::isinstance<py::str>(value))
        return pmt::intern(value.cast<std::string>());
    if (py::isinstance<py::bool_>(value))
        return pmt::from_bool(value.cast<bool>());
    if (py::isinstance<py::array_t<float>>(value))
        return pmt::init_f32vector(py::len(value), elements<float>(value));
    if (py::isinstance<py::array_t<double>>(value))
        return pmt::init_f64vector(py::len(value), elements<double>(value));
    if (py::isinstance<py::array_t<uint8_t>>(value))
        return pmt::init_u8vector(py::len(value), elements<uint8_t>(value));
    if (py::isinstance<py::array_t<int32_t>>(value))
        return pmt::init_s32vector(py::len(value), elements<int32_t>(value));
    if (py::isinstance<py::dict>(value)) {
        auto dict = pmt::make_dict();
        for (const auto& key :
             py::reinterpret_borrow<py::iterable>(value.attr("__reversed__")()))
            dict = pmt::acons(to_pmt(key), to_pmt(value[key]), dict);
        return dict;
    }
    if (py::isinstance<py::list>(value) || py::isinstance<py::tuple>(value)) {
        auto vector = pmt::make_vector(py::len(value), pmt::PMT_NIL);
        size_t i = 0;
        for (const auto& item : value)
            pmt::vector_set(vector, i++, to_pmt(item));
        return py::isinstance<py::tuple>(value) ? pmt::to_tuple(vector) : vector;
    }
    if (py::hasattr(value, "__index__")) {
        const auto whole = value.cast<long long>();
        return whole < 0 ? pmt::from_long(whole) : pmt::from_uint64(whole);
    }
    return pmt::from_double(value.cast<double>());
}

//! Making and hashing the keys anew would be a third of a record's cost.
py::object key_to_python(const pmt::pmt_t& key)
{
    // Symbols live for ever. So must this, since Python may end before it is destroyed.
    static auto& known = *new std::unordered_map<pmt::pmt_t, py::object>;
    if (const auto found = known.find(key); found != known.end())
        return found->second;
    return pmt::is_symbol(key) ? known[key] = to_python(key) : to_python(key);
}

py::dict dict_to_python(const pmt::pmt_t& entries)
{
    py::dict dict;
    for (auto rest = entries; pmt::is_pair(rest); rest = pmt::cdr(rest))
        dict[key_to_python(pmt::caar(rest))] = to_python(pmt::cdar(rest));
    return dict;
}

py::dict record_from_pdu(const pmt::pmt_t& pdu)
{
    if (!pmt::is_pdu(pdu))
        throw py::value_error("an occupancy message is a PDU");
    return dict_to_python(pmt::car(pdu));
}

pmt::pmt_t pdu_from_record(const py::dict& record)
{
    return pmt::cons(to_pmt(record),
                     record.contains("probability") ? to_pmt(record["probability"])
                                                    : pmt::make_f32vector(0, 0));
}

bool publish(const gr::basic_block_sptr& sender,
             const pmt::pmt_t& port,
             const pmt::pmt_t& message,
             bool live,
             double stall_limit_s)
{
    bool reached_all = false;
    unless_interrupted([&] {
        reached_all =
            gr::specsense::publish_paced(*sender, port, message, live, stall_limit_s);
    });
    return reached_all;
}

// Each call from a block's thread into Python makes and frees a thread state, which maps
// and unmaps memory. One more reference keeps it, at the cost of a few kB for each run.
void keep_thread_state()
{
    thread_local bool kept = false;
    if (!std::exchange(kept, true))
        py::gil_scoped_acquire().inc_ref();
}

} // namespace

pmt::pmt_t pmt_from_python(const py::handle& value) { return to_pmt(value); }

py::object python_from_pmt(const pmt::pmt_t& value) { return to_python(value); }

void unless_interrupted(const std::function<void()>& action)
{
    try {
        action();
    } catch (const boost::thread_interrupted&) {
        // Python cannot carry this exception, so raise it again at the next chance.
        boost::detail::get_current_thread_data()->interrupt_requested = true;
    }
}

void bind_records(py::module& module)
{
    module.def("record_from_pdu",
               &record_from_pdu,
               "pdu"_a,
               "An occupancy message as a dict, with NumPy arrays for its vectors.");
    module.def("keep_thread_state", &keep_thread_state);
    module.def(
        "floats_at",
        [](const py::capsule& buffer, size_t rows, size_t columns) {
            return py::array_t<float>(
                {rows, columns}, buffer.get_pointer<float>(), buffer);
        },
        "A view of a buffer that the scheduler has handed to a Python block.");
    module.def("input_has_ended",
               &gr::specsense::input_has_ended,
               "block"_a,
               "In `work`: whether block.to_basic_block() has consumed its last sample.");
    module.def("pdu_from_record", &pdu_from_record, "record"_a);
    module.def(
        "publish_paced",
        &publish,
        "sender"_a,
        "port"_a,
        "message"_a,
        "live"_a = false,
        "stall_limit_s"_a = 30.0,
        py::call_guard<py::gil_scoped_release>(),
        "message_port_pub with a bounded backlog; sender is block.to_basic_block().");
}
