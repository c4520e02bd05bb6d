# The slow half of ./run, which sources it: system packages, Python packages, build, links.

apt_install() {
    local missing=() sudo=()
    for package in "$@"; do
        dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    say "installing with apt: ${missing[*]}"
    [ "$(id -u)" = 0 ] || sudo=(sudo)
    "${sudo[@]}" apt-get update -qq
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# Each is named, since soapysdr-module-all brings modules that search the network.
install_radio_drivers() {
    apt_install soapysdr-module-{rtlsdr,hackrf,airspy,bladerf,lms7} limesuite-udev ||
        say "the radios' drivers were not installed; recordings and the simulated radio need none"
}

find_gnuradio() {
    if command -v apt-get >/dev/null; then
        # A GNU Radio built from source is used as it is.
        case $(command -v gnuradio-config-info || true) in
        "") gnuradio=(gnuradio gnuradio-dev gir1.2-gtk-3.0 librsvg2-common) ;; # Companion needs the last two
        /usr/bin/* | /bin/*) gnuradio=(gnuradio-dev) ;;
        *) gnuradio=() ;;
        esac
        apt_install "${gnuradio[@]}" cmake g++ libfftw3-dev libsndfile1-dev libsoapysdr-dev \
            libspdlog-dev ninja-build pkg-config pybind11-dev python3-dev python3-venv
        [ ${#gnuradio[@]} = 0 ] || install_radio_drivers
    fi
    for base_python in /usr/bin/python3 "$(command -v python3)"; do
        "$base_python" -c 'import gnuradio.gr' 2>/dev/null && return
    done
    say "no Python here can import GNU Radio. Install GNU Radio 3.10 with its headers, pybind11,"
    say "CMake and a C++ compiler, or activate a conda environment made from environment.yml."
    exit 1
}

install_packages() {
    local group=$1 requirements
    say "installing the $group Python packages"
    requirements=$("$venv/bin/python" tools/requirements.py "$group")
    # shellcheck disable=SC2086
    "$venv/bin/python" -m pip install -q --disable-pip-version-check $requirements 2>&1 |
        { grep -v '^WARNING: Location' || true; }
    touch "$build/$group.installed"
}

build_module() {
    say "building the C++ blocks"
    touch "$build/building"
    local generator=()
    ! command -v ninja >/dev/null || generator=(-G Ninja)
    {
        [ -e "$build/built" ] || cmake -S . -B "$build/cmake" "${generator[@]}" -DBUILD_SHARED_LIBS=OFF \
            -DPYTHON_EXECUTABLE="$base_python"
        cmake --build "$build/cmake" --parallel "$(getconf _NPROCESSORS_ONLN)"
    } >"$build/build.log" 2>&1 || { tail -n 60 "$build/build.log"; say "the build failed"; exit 1; }
    mv "$build/building" "$build/built"
}

launcher() {
    printf '#!/bin/sh\nexec %q %s "$@"\n' "$venv/bin/python" "$2" >"$venv/bin/$1"
    chmod +x "$venv/bin/$1"
}

# Links, so that an edit to a Python file needs no install.
link_sources() {
    local site package
    site=$("$venv/bin/python" -c 'import sysconfig; print(sysconfig.get_path("platlib"))')
    package=$site/gnuradio/specsense
    mkdir -p "$package"
    find "$package" -maxdepth 1 -xtype l -delete
    find "$root/python/specsense" -mindepth 1 -maxdepth 1 ! -name __pycache__ -exec ln -sfn {} "$package/" \;
    ln -sf "$build"/cmake/python/specsense_python.* "$package/"
    ln -sfn "$root/python/specsense_train" "$root/apps/specsense_cli" "$site/"
    # As pip does, for a Python that is set to write no bytecode itself.
    "$venv/bin/python" -m compileall -q "$package" "$root/python" "$root/apps" >/dev/null || true
    # Not `python -m`, which would import the caller's files in place of libraries.
    printf 'import sys\nfrom specsense_cli.main import main\nsys.exit(main())\n' >"$venv/bin/specsense-main"
    launcher specsense "$(printf %q "$venv/bin/specsense-main")"
    # Their own first line names a Python that does not see this environment.
    for program in grcc gnuradio-companion; do
        ! command -v $program >/dev/null || launcher $program "$(printf %q "$(command -v $program)")"
    done
    touch "$build/linked"
}

mkdir -p "$build"
if command -v flock >/dev/null; then
    exec 9>"$build/lock"
    flock 9
fi
# Links and launchers hold full paths, so a copy of the checkout must not use them.
[ "$(cat "$build/root" 2>/dev/null)" = "$root" ] || [ ! -e "$build/root" ] ||
    find "$build" -mindepth 1 -maxdepth 1 ! -name lock -exec rm -rf {} +
echo "$root" >"$build/root"
PATH=${PATH//"$venv/bin:"/}
[ -n "$base_python" ] || find_gnuradio
[ -x "$venv/bin/pip" ] || "$base_python" -m venv --system-site-packages "$venv"
for group in base ${extras[@]+"${extras[@]}"}; do
    ! needs_packages "$group" || install_packages "$group"
done
! needs_build || build_module
link_sources
