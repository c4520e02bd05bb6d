#!/usr/bin/env bash
# Installs the last commit in each of three ways, outside the checkout, and tries each as a user would.
# Needs the system's GNU Radio, as ./run sets it up.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
git clone -q "$root" source
numpy=$(/usr/bin/python3 "$root/tools/requirements.py" base | grep -o 'numpy<[0-9]*')

fetch_page='from urllib.request import urlopen
from gnuradio.specsense.station.web.server import Page
with Page("127.0.0.1:0", "none.db", "check") as page:
    for path in ("", "static/views/live.js", "static/bokeh.min.js"):
        assert urlopen(f"{page.url}/{path}").read()'

new_environment() { /usr/bin/python3 -m venv --system-site-packages "$1"; }
try() {
    echo "== $1"
    "$1/bin/specsense" demo | tail -n 2
    "$1/bin/specsense" doctor
    "$1/bin/specsense" grc --compile . "$1/share/gnuradio/examples/specsense/simulated_band.grc" >/dev/null
    grep -q specsense.sensor simulated_band.py
    rm simulated_band.py specsense-demo.png
    "$1/bin/specsense" live --device driver=specsense_sim --duration 0.3 --jsonl - | grep -c '"busy"'
    "$1/bin/python" -c "$fetch_page"
    if "$1/bin/python" -c 'import torch' 2>/dev/null; then echo "PyTorch was installed" && exit 1; fi
}

new_environment wheel
wheel/bin/pip wheel -q --no-deps --wheel-dir dist ./source
wheel/bin/pip install -q "$(echo dist/*.whl)[station]" "$numpy"
try wheel

new_environment git # The URL has a host, since older versions of pip refuse a named requirement without one
git/bin/pip install -q "gr-specsense[station] @ git+file://localhost$scratch/source" "$numpy"
try git

new_environment cmake
# shellcheck disable=SC2046
cmake/bin/pip install -q $(for group in base station; do /usr/bin/python3 "$root/tools/requirements.py" $group; done)
cmake -S source -B build -DCMAKE_INSTALL_PREFIX="$scratch/cmake" -DPYTHON_EXECUTABLE="$scratch/cmake/bin/python" >/dev/null
cmake --build build --parallel 2 >/dev/null
cmake --install build >/dev/null
rm -rf source build
try cmake
echo "All three installations work."
