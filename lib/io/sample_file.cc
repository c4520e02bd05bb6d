// SPDX-License-Identifier: GPL-3.0-or-later
#include "io/sample_coding.h"
#include "support.h"
#include <gnuradio/specsense/sample_file.h>

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cstring>
#include <numeric>

namespace gr::specsense
{
namespace
{

constexpr size_t SCRATCH_BYTES = 1 << 18; // It stays in the cache until it is decoded
constexpr int PIPE_WAIT_MS = 100;         // So that a silent pipe does not hold up a stop
// Enough to judge a format by, and 6 ms of an RTL-SDR at its usual rate.
constexpr size_t INSPECTED_BYTES = 24 << 10;

} // namespace

sample_file::sample_file(const std::string& path,
                         sample_layout layout,
                         bool decode,
                         read_hooks hooks)
    : d_path(path), d_layout(std::move(layout)), d_decode(decode),
      d_stride(size_t(2) * d_layout.value_bytes * d_layout.channels),
      d_hooks(std::move(hooks))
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
    if (d_layout.open_ended && !d_ends.empty())
        d_ends.back() = UINT64_MAX;
    if (d_hooks.read_at)
        return;
    d_descriptor = path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                               : open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (d_descriptor < 0)
        fail(std::strerror(errno));
}

sample_file::~sample_file()
{
    if (d_descriptor >= 0)
        close(d_descriptor);
}

void sample_file::fail(const std::string& reason) const
{
    throw read_error(d_path + ": " + reason, false);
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
    if (got <= 0)
        return got;
    if (d_decode)
        decode_samples(d_layout, raw, got, reinterpret_cast<float*>(items));
    if (d_layout.swap_iq)
        swap_i_and_q(items, got, item_bytes() / 2);
    return got;
}

int64_t sample_file::read_stretch(uint64_t start, size_t count, char* raw)
{
    const auto end = std::upper_bound(d_ends.begin(), d_ends.end(), start);
    if (end == d_ends.end())
        return -1;
    const size_t stretch = end - d_ends.begin();
    const uint64_t first = stretch ? d_ends[stretch - 1] : 0;
    const uint64_t offset = d_layout.offsets[stretch] + (start - first) * d_stride;
    const size_t size = std::min<uint64_t>(count, *end - start) * d_stride;
    const ssize_t bytes = d_hooks.read_at ? ssize_t(d_hooks.read_at(offset, raw, size))
                                          : pread(d_descriptor, raw, size, offset);
    if (bytes >= ssize_t(d_stride))
        return bytes / d_stride;
    if (bytes < 0 && errno == EINTR)
        return 0;
    if (bytes < 0)
        fail(std::strerror(errno));
    if (*end != UINT64_MAX)
        fail("it shrank while it was being read");
    return -1;
}

int64_t sample_file::read_pipe(size_t count, char* raw)
{
    if (d_hooks.inspect && !d_inspected) {
        gather_for_inspection();
        return 0;
    }
    size_t size = std::min(d_held.size(), count * d_stride);
    std::copy_n(d_held.begin(), size, raw);
    if (size < d_stride) {
        const int64_t bytes = take_from_pipe(raw + size, count * d_stride - size);
        if (bytes <= 0)
            return bytes;
        size += bytes;
        d_held.assign(raw + size / d_stride * d_stride, raw + size);
    } else {
        d_held.erase(d_held.begin(), d_held.begin() + size / d_stride * d_stride);
    }
    return size / d_stride;
}

void sample_file::gather_for_inspection()
{
    const size_t held = d_held.size();
    d_held.resize(INSPECTED_BYTES);
    const int64_t bytes = take_from_pipe(d_held.data() + held, INSPECTED_BYTES - held);
    d_held.resize(held + std::max<int64_t>(bytes, 0));
    // A writer that pauses is judged by what it has sent, so that its samples do not
    // wait.
    const bool paused = bytes == 0 && held;
    if (bytes < 0 || paused || d_held.size() == INSPECTED_BYTES) {
        d_inspected = true;
        d_hooks.inspect({d_held.data(), d_held.size()});
    }
}

//! The number of bytes taken, which is 0 after a short wait or within the header, or -1.
int64_t sample_file::take_from_pipe(char* bytes, size_t size)
{
    pollfd request{d_descriptor, POLLIN, 0};
    if (poll(&request, 1, PIPE_WAIT_MS) <= 0)
        return 0;
    const uint64_t header_left = d_layout.offsets[0] - d_skipped_bytes;
    if (header_left)
        size = std::min<uint64_t>(size, header_left);
    const ssize_t got = ::read(d_descriptor, bytes, size);
    if (got < 0 && errno != EINTR && errno != EAGAIN)
        fail(std::strerror(errno));
    if (got <= 0)
        return got ? 0 : -1;
    if (!header_left)
        return got;
    d_skipped_bytes += got;
    return 0;
}

} // namespace gr::specsense
