#!/usr/bin/env bash
# Type-checks the source under its installed names: python/specsense is gnuradio.specsense.
set -euo pipefail
cd "$(dirname "$0")/.."
mkdir -p build/mypy/gnuradio
# The rest of GNU Radio has no types.
printf 'from typing import Any\ndef __getattr__(name: str) -> Any: ...\n' >build/mypy/gnuradio/__init__.pyi
ln -sfn ../../../python/specsense build/mypy/gnuradio/
ln -sfn ../../python/specsense_train ../../apps/specsense_cli ../../benchmarks ../../tools build/mypy/
cd build/mypy
exec ../../run mypy --config-file ../../pyproject.toml --explicit-package-bases \
    gnuradio/specsense/ specsense_train/ specsense_cli/ benchmarks/ tools/
