# shellcheck shell=bash
# What run.sh, test.sh and .ci/run share. They set `root` and then source this file.
# Everything here prints to standard error, so that standard output is the program's own.

build=${root:?}/build

is_configured() { [[ -f $build/build.ninja || -f $build/Makefile ]]; }
is_installed() { [[ $(dpkg-query -W -f='${db:Status-Status} ' "$1" 2>/dev/null) == installed* ]]; }
is_offered() { [[ $(LC_ALL=C apt-cache policy "$1" 2>/dev/null) =~ Candidate:\ [0-9] ]]; }

# Prints the first of the names in `a|b` that passes the test.
first_that() {
  local name
  for name in ${2//|/ }; do
    if "$1" "$name"; then
      echo "$name"
      return 0
    fi
  done
  return 1
}

apt_as_root() {
  local sudo=sudo
  ((EUID != 0)) || sudo=
  $sudo env DEBIAN_FRONTEND=noninteractive apt-get -q -y "$@" >&2
}

# Installs those of the packages that are missing; `a|b` is either. What apt cannot give is named and left to CMake,
# which may find it elsewhere.
install_missing() {
  local wanted name missing=() offered=() left=()
  for wanted in "$@"; do
    first_that is_installed "$wanted" >/dev/null || missing+=("$wanted")
  done
  ((${#missing[@]} > 0)) || return 0

  if ! command -v apt-get >/dev/null; then
    is_configured || echo "There is no apt here. The build needs the equivalents of these Debian packages: $*" >&2
    return 0
  fi
  # A build that has done without them needs no password each time. Empty package lists prove nothing.
  if is_configured && is_offered hello && ! first_that is_offered "${missing[*]}" >/dev/null; then
    return 0
  fi
  echo "Installing the missing packages: ${missing[*]}" >&2
  if apt_as_root update; then
    for wanted in "${missing[@]}"; do
      if name=$(first_that is_offered "$wanted"); then offered+=("$name"); fi
    done
    ((${#offered[@]} == 0)) || apt_as_root install --no-install-recommends "${offered[@]}" || true
  fi
  for wanted in "${missing[@]}"; do
    first_that is_installed "$wanted" >/dev/null || left+=("$wanted")
  done
  ((${#left[@]} == 0)) || echo "Not installed: ${left[*]}. Going on, in case CMake finds them elsewhere." >&2
}

# Debian 12's default Boost is too old to have JSON.
install_build_packages() {
  install_missing g++ cmake ninja-build pkg-config gcc-riscv64-unknown-elf libsystemc-dev \
    'libboost-json-dev|libboost-json1.81-dev' libfmt-dev libhwy-dev libcli11-dev libelf-dev libdw-dev libssl-dev \
    libasmjit-dev libxxhash-dev libcereal-dev libstb-dev git glslc libvulkan-dev libvulkan1 mesa-vulkan-drivers
}

configure() {
  local generator=()
  if [[ ! -f $build/CMakeCache.txt ]] && command -v ninja >/dev/null; then generator=(-G Ninja); fi
  cmake -S "$root" -B "$build" "${generator[@]}" --log-level=WARNING \
    ${ETSIM_LLAMA_PREFIX:+"-DETSIM_LLAMA_PREFIX=$ETSIM_LLAMA_PREFIX"} "$@" >&2
}

build_target() {
  cmake --build "$build" --parallel "$(nproc)" --target "$1" >&2
}
