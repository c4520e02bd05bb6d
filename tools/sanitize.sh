#!/usr/bin/env bash
# Runs the tests that reach the C++ under AddressSanitizer and UBSan, in a build of its own.
set -euo pipefail
cd "$(dirname "$0")/.."
export SPECSENSE_BUILD=sanitized
export CXXFLAGS="-g -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS"
./run pytest --version
[ $# -gt 0 ] || set -- tests/core tests/sources tests/sensing tests/signals tests/extraction tests/trust tests/commands/test_scan.py
# Python itself is not instrumented, so the runtimes must come first; and it never frees all that it holds.
./run env ASAN_OPTIONS=detect_leaks=0 UBSAN_OPTIONS=print_stacktrace=1 \
    LD_PRELOAD="$(c++ -print-file-name=libasan.so) $(c++ -print-file-name=libstdc++.so)" \
    pytest --capture=sys "$@"
