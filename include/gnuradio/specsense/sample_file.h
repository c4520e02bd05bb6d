// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/specsense/api.h>
#include <gnuradio/specsense/error_report.h>
#include <gnuradio/sync_block.h>

#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace gr::specsense
{

//! A file could not be read. The message names it, so it need not be UTF-8.
struct SPECSENSE_API read_error : std::runtime_error {
    read_error(const std::string& message, bool bad_input)
        : std::runtime_error(message), bad_input(bad_input)
    {
    }
    bool bad_input; //!< The fault lies in what the file holds, and not in the system
};

//! Where the IQ samples of a file lie, and how they are coded.
struct sample_layout {
    char kind; //!< Of I and Q: 'f' float, 'i' signed or 'u' unsigned
    int value_bytes;
    bool big_endian;
    int channels; //!< Interleaved sample by sample
    int channel;
    std::vector<uint64_t> offsets; //!< In bytes, of each stretch of samples
    std::vector<uint64_t> counts;  //!< In samples. None for a pipe, which has one offset.
    bool open_ended = false;       //!< The last stretch lasts as long as the bytes do
    float scale = 1;               //!< Of decoded values, if they do not fill their words
    bool swap_iq = false;          //!< Q is stored before I
};

//! Lets the caller take part in reading. Either function may throw a read_error.
struct read_hooks {
    //! Gives the bytes in place of the file, and fewer than `size` only at their end.
    std::function<size_t(uint64_t offset, char* bytes, size_t size)> read_at;
    //! Sees a pipe's first samples before any are handed on.
    std::function<void(std::string_view bytes)> inspect;
};

//! Reads samples as they are stored, or decoded to complex floats with full scale at 1.
class SPECSENSE_API sample_file
{
public:
    //! A path of "-" is standard input.
    sample_file(const std::string& path,
                sample_layout layout,
                bool decode,
                read_hooks hooks = {});
    sample_file(const sample_file&) = delete;
    ~sample_file();

    size_t item_bytes() const { return d_decode ? 8 : 2 * d_layout.value_bytes; }

    /*!
     * Reads up to `count` items, and gives their number, or -1 at the end. A pipe takes
     * no notice of `start`, and gives 0 after a short wait if it has nothing yet.
     */
    int64_t read(uint64_t start, size_t count, char* items);

private:
    int64_t read_stretch(uint64_t start, size_t count, char* raw);
    int64_t read_pipe(size_t count, char* raw);
    int64_t take_from_pipe(char* bytes, size_t size);
    void gather_for_inspection();
    [[noreturn]] void fail(const std::string& reason) const;

    const std::string d_path;
    const sample_layout d_layout;
    const bool d_decode;
    const size_t d_stride;
    const read_hooks d_hooks;
    int d_descriptor = -1;
    std::vector<uint64_t> d_ends;
    uint64_t d_skipped_bytes = 0;
    bool d_inspected = false;
    std::vector<char> d_raw;
    std::vector<char> d_held; //!< Taken from a pipe, and not yet handed on
};

//! Plays a sample_file, with tags on the samples given.
class SPECSENSE_API sample_source : virtual public gr::sync_block, public error_report
{
public:
    using sptr = std::shared_ptr<sample_source>;

    //! The tags are in ascending order. With `repeat`, they come again on each pass.
    static sptr make(const std::string& path,
                     const sample_layout& layout,
                     bool decode,
                     const std::vector<tag_t>& tags,
                     bool repeat,
                     const read_hooks& hooks = {});

    //! Whether error() tells of a fault in what the file holds.
    virtual bool input_is_bad() const = 0;
};

} // namespace gr::specsense
