# SPDX-License-Identifier: GPL-3.0-or-later
cmake_minimum_required(VERSION 3.18)
project(gr-specsense VERSION 0.1.0 LANGUAGES C CXX)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# A wheel has no place for a shared library, so there it is linked into the bindings.
if(NOT DEFINED BUILD_SHARED_LIBS AND NOT SKBUILD)
    set(BUILD_SHARED_LIBS ON)
endif()
if(DEFINED ENV{CONDA_PREFIX})
    list(APPEND CMAKE_PREFIX_PATH "$ENV{CONDA_PREFIX}")
endif()

set(ENABLE_TESTING OFF CACHE BOOL "GNU Radio's C++ test support, which is not used")
find_package(Gnuradio 3.10 REQUIRED COMPONENTS fft blocks filter)
include(GNUInstallDirs)

if(SKBUILD)
    set(SPECSENSE_PYTHON_DIR "${SKBUILD_PLATLIB_DIR}")
    set(SPECSENSE_PREFIX "${SKBUILD_DATA_DIR}")
else()
    set(SPECSENSE_PYTHON_DIR "${GR_PYTHON_DIR}")
    set(SPECSENSE_PREFIX ".")
endif()

add_subdirectory(lib)
add_subdirectory(python)
add_subdirectory(apps)
add_subdirectory(lib/sim_radio)

# The tests run against this checkout, in the environment that ./run keeps under build/.
enable_testing()
add_test(NAME pytest COMMAND "${PROJECT_SOURCE_DIR}/run" pytest -n 2 WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
set_tests_properties(pytest PROPERTIES TIMEOUT 1800)

install(DIRECTORY grc/ DESTINATION "${SPECSENSE_PREFIX}/share/gnuradio/grc/blocks")
install(
    DIRECTORY examples/
    DESTINATION "${SPECSENSE_PREFIX}/share/gnuradio/examples/specsense"
    PATTERN "*.py" EXCLUDE)
