// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/buffer_double_mapped.h>
#include <gnuradio/specsense/no_home.h>

#include <cstdlib>
#include <filesystem>
#include <optional>
#include <unistd.h>

namespace gr::specsense
{
namespace
{

namespace fs = std::filesystem;

//! A new folder for the length of a scope. Its path is empty if it could not be made.
struct scratch_folder {
    explicit scratch_folder(const char* parent)
    {
        if (!parent || !*parent)
            return;
        std::string name = fs::path(parent) / ".specsense-XXXXXX";
        if (mkdtemp(name.data()))
            path = name;
    }

    ~scratch_folder()
    {
        std::error_code ignored;
        if (!path.empty())
            fs::remove_all(path, ignored);
    }

    std::string path;
};

//! Sets a variable of the environment for the length of a scope.
class scoped_variable
{
public:
    scoped_variable(const char* name, const std::string& value) : d_name(name)
    {
        if (const char* before = std::getenv(name))
            d_before = before;
        setenv(name, value.c_str(), true);
    }

    ~scoped_variable()
    {
        if (d_before)
            setenv(d_name, d_before->c_str(), true);
        else
            unsetenv(d_name);
    }

private:
    const char* d_name;
    std::optional<std::string> d_before;
};

bool has_usable_home()
{
    const char* home = std::getenv("HOME");
    if (!home)
        return false;
    // Where newer and older releases keep their notes. Without either, try the home
    // itself.
    for (const char* notes : {".config/gnuradio/prefs", ".gnuradio/prefs"})
        if (access((fs::path(home) / notes).c_str(), F_OK) == 0)
            return access((fs::path(home) / notes).c_str(), W_OK) == 0;
    return !scratch_folder(home).path.empty();
}

} // namespace

void allow_buffers_without_home()
{
    if (has_usable_home())
        return;
    // The first is in memory, and so has room when the disk is full.
    const char* const parents[] = {"/dev/shm", std::getenv("TMPDIR"), "/tmp", "/var/tmp"};
    for (const char* parent : parents) {
        const scratch_folder folder(parent);
        if (folder.path.empty())
            continue;
        // 3.10.5 reads only the first, and 3.10.12 prefers the second.
        const scoped_variable home("HOME", folder.path);
        const scoped_variable preferences("GR_PREFS_PATH", folder.path);
        try {
            buffer_double_mapped::make_buffer(1, 1, 1, 1);
            return;
        } catch (const std::exception&) {
            // Another folder may do. If none does, starting a flowgraph says why.
        }
    }
}

} // namespace gr::specsense
