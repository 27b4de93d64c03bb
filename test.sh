#!/usr/bin/env bash
# Installs what is missing, builds everything and runs the tests. Other arguments go to CTest: ./test.sh -R Trace
#   ./test.sh --all    also the tests that need 2 GB of further packages, and the slowest probes
set -euo pipefail
root=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
# shellcheck source=cmake/build.sh
source "$root/cmake/build.sh"

packages=(libgtest-dev libgmock-dev vulkan-validationlayers cmark-gfm jq gdb-multiarch)
all=false
arguments=()
for argument in "$@"; do
  if [[ $argument == --all ]]; then all=true; else arguments+=("$argument"); fi
done
if $all; then
  # Each output is tested with a program that really reads it, and sweeps with a real Slurm.
  packages+=(picolibc-riscv64-unknown-elf 'chromium|chromium-browser' valgrind slurmctld slurmd slurm-client munge
    libnss-wrapper iproute2 dpkg-dev file)
else
  arguments+=(--label-exclude extra)
fi

install_build_packages
install_missing "${packages[@]}"
configure -DETSIM_BUILD_TESTS=ON
build_target all
status=0
ctest --test-dir "$build" --parallel "$(nproc)" --output-on-failure --no-tests=error "${arguments[@]}" || status=$?

if ! $all; then
  echo
  echo "Left out, and run by ./test.sh --all, which installs Chromium, picolibc, Slurm and Valgrind:"
  ctest --test-dir "$build" --show-only --label-regex extra | sed -n 's/^ *Test *#[0-9]*: /  /p'
fi
if [[ ! -x $build/bin/etsim-capture ]]; then
  echo "Left out: the tests of etsim capture. They need llama.cpp in ETSIM_LLAMA_PREFIX; see docs/traces.md."
fi
exit "$status"
