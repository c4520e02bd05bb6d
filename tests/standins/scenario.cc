#include "scenario.h"

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fcntl.h>
#include <sstream>
#include <unistd.h>

namespace standin
{
namespace
{

std::string text(const char* name)
{
    const char* value = std::getenv(name);
    return value ? value : "";
}

std::vector<double> numbers(const char* name)
{
    std::string list = text(name);
    std::replace(list.begin(), list.end(), ',', ' ');
    std::replace(list.begin(), list.end(), ':', ' ');
    std::istringstream words(list);
    std::vector<double> values;
    for (double value; words >> value;)
        values.push_back(value);
    return values;
}

double number(const char* name, double otherwise, size_t place = 0)
{
    const auto values = numbers(name);
    return place < values.size() ? values[place] : otherwise;
}

scenario read_environment()
{
    scenario read;
    read.radio = text("STANDIN_RADIO");
    read.open_fault = text("STANDIN_OPEN_FAULT");
    read.count = number("STANDIN_COUNT", 1);
    const auto values = numbers("STANDIN_STATIONS");
    for (size_t i = 0; i + 2 < values.size(); i += 3)
        read.stations.push_back({values[i], values[i + 1], values[i + 2]});
    read.failing_tunes = numbers("STANDIN_FAILING_TUNES");
    read.hidden_filter_hz = number("STANDIN_FILTER_HZ", 0);
    read.unplug_s = number("STANDIN_UNPLUG_S", INFINITY);
    read.crystal_ppm = number("STANDIN_PPM", 0);
    read.step_hz = number("STANDIN_FLOOR_STEP", INFINITY, 0);
    read.step_db = number("STANDIN_FLOOR_STEP", 0, 1);
    return read;
}

} // namespace

const scenario& asked()
{
    // Never destroyed, since a stream may still run while the process ends.
    static const scenario& once = *new scenario(read_environment());
    return once;
}

void note(const char* setting, double value)
{
    if (FILE* log = std::fopen(text("STANDIN_LOG").c_str(), "a")) {
        std::fprintf(log, "%s %.12g\n", setting, value);
        std::fclose(log);
    }
}

} // namespace standin

//! A file's mode would not do, since tests may run as root.
extern "C" int access(const char* path, int mode) noexcept
{
    if (mode != F_OK && std::strstr(path, "/dev/bus/usb/") &&
        standin::asked().open_fault == "permission") {
        errno = EACCES;
        return -1;
    }
    return faccessat(AT_FDCWD, path, mode, 0);
}
