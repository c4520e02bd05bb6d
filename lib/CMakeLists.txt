# SPDX-License-Identifier: GPL-3.0-or-later
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX /sim_radio/[^/]+$) # A SoapySDR module of its own
find_package(FFTW3f REQUIRED) # By the module that GNU Radio installs
add_library(gnuradio-specsense ${sources})
target_link_libraries(gnuradio-specsense PUBLIC gnuradio::gnuradio-runtime gnuradio::gnuradio-fft)
target_link_libraries(gnuradio-specsense PRIVATE fftw3f::fftw3f gnuradio::gnuradio-filter)
target_include_directories(
    gnuradio-specsense
    PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>
    PRIVATE .)
# These let loops vectorise, and unlike -ffast-math they keep NaN and infinity.
target_compile_options(
    gnuradio-specsense PRIVATE -Wall -Wextra -fno-math-errno -fno-trapping-math -fopenmp-simd)
set_target_properties(
    gnuradio-specsense PROPERTIES
    DEFINE_SYMBOL gnuradio_specsense_EXPORTS VERSION ${PROJECT_VERSION})

if(BUILD_SHARED_LIBS)
    install(TARGETS gnuradio-specsense EXPORT specsense-targets)
    install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ TYPE INCLUDE)
    install(
        EXPORT specsense-targets
        NAMESPACE gnuradio::
        FILE gnuradio-specsenseConfig.cmake
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/gnuradio-specsense)
endif()
