# SPDX-License-Identifier: GPL-3.0-or-later
find_package(pybind11 REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS bindings/*.cc)
pybind11_add_module(specsense_python NO_EXTRAS ${sources})
target_link_libraries(specsense_python PRIVATE gnuradio-specsense)
target_compile_options(specsense_python PRIVATE -O1) # Glue only, and slow to optimise

# A GNU Radio that pins pybind11's ABI tags shares its types only with the same tags.
file(STRINGS "${Gnuradio_DIR}/GrPybind.cmake" abi_lines REGEX "PYBIND11_[A-Z_]+=")
string(REGEX MATCHALL "PYBIND11_[A-Z_]+=\"[^\"]*\"" abi_tags "${abi_lines}")
target_compile_definitions(specsense_python PRIVATE ${abi_tags})

if(BUILD_SHARED_LIBS)
    get_filename_component(
        package_dir "${SPECSENSE_PYTHON_DIR}/gnuradio/specsense" ABSOLUTE
        BASE_DIR "${CMAKE_INSTALL_PREFIX}")
    file(RELATIVE_PATH to_library "${package_dir}" "${CMAKE_INSTALL_FULL_LIBDIR}")
    set_target_properties(specsense_python PROPERTIES INSTALL_RPATH "$ORIGIN/${to_library}")
endif()

install(TARGETS specsense_python DESTINATION "${SPECSENSE_PYTHON_DIR}/gnuradio/specsense")
install(
    DIRECTORY specsense
    DESTINATION "${SPECSENSE_PYTHON_DIR}/gnuradio"
    PATTERN __pycache__ EXCLUDE)
install(
    DIRECTORY specsense_train
    DESTINATION "${SPECSENSE_PYTHON_DIR}"
    PATTERN __pycache__ EXCLUDE)
