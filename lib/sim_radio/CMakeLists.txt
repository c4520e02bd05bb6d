# SPDX-License-Identifier: GPL-3.0-or-later
find_package(SoapySDR CONFIG QUIET)
if(NOT SoapySDR_FOUND)
    message(STATUS "SoapySDR's headers were not found, so the simulated radio is left out")
    return()
endif()

find_package(FFTW3f REQUIRED)
add_library(specsense_sim MODULE air.cc device.cc ../spectrum/fft_plan.cc)
target_include_directories(specsense_sim PRIVATE ..)
target_link_libraries(specsense_sim PRIVATE SoapySDR gnuradio::gnuradio-fft fftw3f::fftw3f)
target_compile_options(specsense_sim PRIVATE -Wall)
set_target_properties(specsense_sim PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

# The package loads this copy itself, since SoapySDR does not look in most prefixes.
install(TARGETS specsense_sim DESTINATION "${SPECSENSE_PYTHON_DIR}/gnuradio/specsense/live")
if(NOT SKBUILD)
    install(
        TARGETS specsense_sim
        DESTINATION "${CMAKE_INSTALL_LIBDIR}/SoapySDR/modules${SOAPY_SDR_ABI_VERSION}")
endif()
