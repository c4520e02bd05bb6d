// SPDX-License-Identifier: GPL-3.0-or-later
#include "fft_plan.h"
#include <fcntl.h>
#include <fftw3.h>
#include <gnuradio/fft/fft.h>
#include <sys/file.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <mutex>
#include <random>
#include <stdexcept>

namespace gr::specsense
{
namespace
{

namespace fs = std::filesystem;

//! Empty if there is nowhere to keep it.
fs::path wisdom_path()
{
    const char *cache = std::getenv("XDG_CACHE_HOME"), *home = std::getenv("HOME");
    const fs::path name = fs::path("gr-specsense") / "fftw_wisdom";
    std::error_code ignored;
    if (cache && *cache)
        return cache / name;
    if (home && fs::is_directory(home, ignored))
        return fs::path(home) / ".cache" / name;
    return {};
}

//! Programs that start together take turns, so all use the first one's plan. Plans are
//! chosen by timing, and each rounds in its own way.
class wisdom_lock
{
public:
    explicit wisdom_lock(const fs::path& folder)
    {
        std::error_code ignored; // Without the folder there is no wisdom to share
        fs::create_directories(folder, ignored);
        d_descriptor = open(folder.c_str(), O_RDONLY | O_CLOEXEC);
        if (d_descriptor >= 0)
            flock(d_descriptor, LOCK_EX);
    }
    wisdom_lock(const wisdom_lock&) = delete;
    wisdom_lock& operator=(const wisdom_lock&) = delete;
    ~wisdom_lock()
    {
        if (d_descriptor < 0)
            return;
        flock(d_descriptor, LOCK_UN); // A forked child would else keep the lock
        close(d_descriptor);
    }

private:
    int d_descriptor;
};

//! Replaces the file in one step, so that a crash cannot leave half of it.
void save_wisdom(const fs::path& path)
{
    fs::path draft = path;
    draft += "." + std::to_string(std::random_device()());
    std::error_code ignored; // Wisdom only saves time
    if (fftwf_export_wisdom_to_filename(draft.c_str()))
        fs::rename(draft, path, ignored);
    fs::remove(draft, ignored);
}

//! The number of threads is FFTW's global state, and another block may have raised it.
void plan_for_one_thread()
{
#ifdef FFTW3F_THREADS
    if (fftwf_init_threads())
        fftwf_plan_with_nthreads(1);
#endif
}

} // namespace

fft_plan::fft_plan(int size, direction way) : d_input(size), d_output(size)
{
    const auto plan = [&](unsigned flags) {
        return fftwf_plan_dft_1d(size,
                                 reinterpret_cast<fftwf_complex*>(input()),
                                 reinterpret_cast<fftwf_complex*>(output()),
                                 way == forward ? FFTW_FORWARD : FFTW_BACKWARD,
                                 FFTW_MEASURE | flags);
    };
    // FFTW's planner is not thread-safe, and GNU Radio's blocks use it too.
    const std::lock_guard lock(gr::fft::planner::mutex());
    plan_for_one_thread();
    d_plan = plan(FFTW_WISDOM_ONLY);
    if (d_plan)
        return;

    const fs::path path = wisdom_path();
    const wisdom_lock turn(path.parent_path());
    if (!path.empty() && fftwf_import_wisdom_from_filename(path.c_str()))
        d_plan = plan(FFTW_WISDOM_ONLY);
    if (d_plan)
        return;

    d_plan = plan(0);
    if (!d_plan)
        throw std::runtime_error("FFTW has no plan for a size of " +
                                 std::to_string(size));
    if (!path.empty())
        save_wisdom(path);
}

fft_plan::~fft_plan()
{
    const std::lock_guard lock(gr::fft::planner::mutex());
    fftwf_destroy_plan(d_plan);
}

void fft_plan::execute() { fftwf_execute(d_plan); }

} // namespace gr::specsense
