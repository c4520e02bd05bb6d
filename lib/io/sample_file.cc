// SPDX-License-Identifier: GPL-3.0-or-later
#include "support.h"
#include <gnuradio/specsense/sample_file.h>

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cmath>
#include <cstring>
#include <numeric>

namespace gr::specsense
{
namespace
{

constexpr size_t SCRATCH_BYTES = 1 << 20;
constexpr int PIPE_WAIT_MS = 100; // So that a silent pipe does not hold up a stop

template <int BYTES>
float decode_value(const char* raw, char kind, bool big_endian)
{
    uint64_t bits = 0;
    for (int b = 0; b < BYTES; b++)
        bits |= uint64_t(uint8_t(raw[b])) << 8 * (big_endian ? BYTES - 1 - b : b);
    if (kind == 'f') {
        std::conditional_t<BYTES == 8, uint64_t, uint32_t> word = bits;
        std::conditional_t<BYTES == 8, double, float> value;
        std::memcpy(&value, &word, sizeof value);
        return value;
    }
    constexpr uint64_t half = uint64_t(1) << (8 * BYTES - 1);
    // Unsigned codes have their zero between the two middle ones.
    const double value =
        kind == 'u' ? int64_t(bits - half) + 0.5 : double(int64_t((bits ^ half) - half));
    return value * (1.0 / half);
}

template <int BYTES>
void decode_samples(const sample_layout& layout,
                    const char* raw,
                    size_t count,
                    float* out)
{
    raw += 2 * BYTES * layout.channel;
    for (size_t i = 0; i < count; i++, raw += 2 * BYTES * layout.channels) {
        out[2 * i] = decode_value<BYTES>(raw, layout.kind, layout.big_endian);
        out[2 * i + 1] = decode_value<BYTES>(raw + BYTES, layout.kind, layout.big_endian);
    }
}

auto decoder(int value_bytes)
{
    return value_bytes == 1   ? decode_samples<1>
           : value_bytes == 2 ? decode_samples<2>
           : value_bytes == 3 ? decode_samples<3>
           : value_bytes == 4 ? decode_samples<4>
                              : decode_samples<8>;
}

} // namespace

sample_file::sample_file(const std::string& path, sample_layout layout, bool decode)
    : d_path(path), d_layout(std::move(layout)), d_decode(decode),
      d_stride(size_t(2) * d_layout.value_bytes * d_layout.channels)
{
    const int bytes = d_layout.value_bytes;
    require(bytes == 4 || bytes == 8 || (d_layout.kind != 'f' && bytes > 0 && bytes < 4),
            "no samples have values of {} bytes",
            bytes);
    require(d_layout.channel >= 0 && d_layout.channel < d_layout.channels &&
                d_stride <= SCRATCH_BYTES && (decode || d_layout.channels == 1),
            "channel {} of {} cannot be read",
            d_layout.channel,
            d_layout.channels);
    require(d_layout.offsets.size() == std::max<size_t>(d_layout.counts.size(), 1),
            "each stretch of samples needs an offset and a count");
    std::partial_sum(
        d_layout.counts.begin(), d_layout.counts.end(), std::back_inserter(d_ends));
    d_descriptor = path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                               : open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (d_descriptor < 0)
        fail(std::strerror(errno));
}

sample_file::~sample_file() { close(d_descriptor); }

void sample_file::fail(const std::string& reason) const
{
    throw std::runtime_error(d_path + ": " + reason);
}

int64_t sample_file::read(uint64_t start, size_t count, char* items)
{
    char* raw = items;
    if (d_decode) {
        d_raw.resize(SCRATCH_BYTES);
        raw = d_raw.data();
        count = std::min(count, SCRATCH_BYTES / d_stride);
    }
    const int64_t got =
        d_ends.empty() ? read_pipe(count, raw) : read_stretch(start, count, raw);
    if (d_decode && got > 0)
        decoder(d_layout.value_bytes)(
            d_layout, raw, got, reinterpret_cast<float*>(items));
    return got;
}

int64_t sample_file::read_stretch(uint64_t start, size_t count, char* raw)
{
    const auto end = std::upper_bound(d_ends.begin(), d_ends.end(), start);
    if (end == d_ends.end())
        return -1;
    const size_t stretch = end - d_ends.begin();
    const uint64_t left = *end - start;
    const uint64_t offset =
        d_layout.offsets[stretch] + (d_layout.counts[stretch] - left) * d_stride;
    const ssize_t bytes =
        pread(d_descriptor, raw, std::min<uint64_t>(count, left) * d_stride, offset);
    if (bytes < 0 && errno == EINTR)
        return 0;
    if (bytes < ssize_t(d_stride))
        fail(bytes < 0 ? std::strerror(errno) : "it shrank while it was being read");
    return bytes / d_stride;
}

int64_t sample_file::read_pipe(size_t count, char* raw)
{
    pollfd request{d_descriptor, POLLIN, 0};
    if (poll(&request, 1, PIPE_WAIT_MS) <= 0)
        return 0;
    const uint64_t header_left = d_layout.offsets[0] - d_skipped_bytes;
    const size_t held = d_partial.size(), room = count * d_stride - held;
    const ssize_t bytes = ::read(
        d_descriptor, raw + held, header_left && header_left < room ? header_left : room);
    if (bytes < 0 && errno != EINTR && errno != EAGAIN)
        fail(std::strerror(errno));
    if (bytes <= 0)
        return bytes ? 0 : -1;
    if (header_left) {
        d_skipped_bytes += bytes;
        return 0;
    }
    std::copy(d_partial.begin(), d_partial.end(), raw);
    const size_t whole = (held + bytes) / d_stride;
    d_partial.assign(raw + whole * d_stride, raw + held + bytes);
    return whole;
}

} // namespace gr::specsense
