# shellcheck shell=bash
# What run.sh, test.sh and .ci/run share. They set `root` and then source this file.
# Everything here prints to standard error, so that standard output is the program's own.

build=${root:?}/build

# Installs those of the given Debian packages that are missing.
install_missing() {
  local package missing=() as_root=()
  if ! command -v dpkg-query >/dev/null; then
    echo "This script needs Debian 12. Elsewhere, install the equivalents of these and use CMake: $*" >&2
    return 2
  fi
  for package in "$@"; do
    [[ $(dpkg-query -W -f='${db:Status-Status} ' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0

  echo "Installing the missing packages: ${missing[*]}" >&2
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "That needs root, and there is no sudo. As root: apt-get install ${missing[*]}" >&2
      return 2
    fi
    as_root=(sudo)
  fi
  "${as_root[@]}" apt-get update -q >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -q -y --no-install-recommends "${missing[@]}" >&2
}

install_build_packages() {
  install_missing g++ cmake ninja-build pkg-config gcc-riscv64-unknown-elf libsystemc-dev libboost1.81-dev \
    libboost-json1.81-dev libfmt-dev libhwy-dev libcli11-dev libelf-dev libdw-dev libssl-dev \
    git glslc libvulkan-dev libvulkan1 mesa-vulkan-drivers
}

configure() {
  local generator=()
  [[ -f $build/CMakeCache.txt ]] || generator=(-G Ninja)
  cmake -S "$root" -B "$build" "${generator[@]}" --log-level=WARNING \
    ${ETSIM_LLAMA_PREFIX:+"-DETSIM_LLAMA_PREFIX=$ETSIM_LLAMA_PREFIX"} "$@" >&2
}

build_target() {
  cmake --build "$build" --parallel "$(nproc)" --target "$1" >&2
}
