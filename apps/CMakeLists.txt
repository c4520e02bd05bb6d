# SPDX-License-Identifier: GPL-3.0-or-later
install(
    DIRECTORY specsense_cli
    DESTINATION "${SPECSENSE_PYTHON_DIR}"
    PATTERN __pycache__ EXCLUDE)
if(NOT SKBUILD) # pip writes its own launcher
    configure_file(specsense.in specsense @ONLY)
    install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/specsense TYPE BIN)
endif()
