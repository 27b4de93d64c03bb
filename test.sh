#!/usr/bin/env bash
# Installs what is missing, builds everything and runs the tests. Arguments go to CTest: ./test.sh -R Trace
set -euo pipefail
root=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
# shellcheck source=cmake/build.sh
source "$root/cmake/build.sh"

install_build_packages
# Each output is tested with a program that really reads it, and sweeps with a real Slurm.
install_missing libgtest-dev libgmock-dev picolibc-riscv64-unknown-elf vulkan-validationlayers \
  chromium valgrind cmark-gfm slurmctld slurmd slurm-client munge libnss-wrapper iproute2 dpkg-dev file
configure -DETSIM_BUILD_TESTS=ON
build_target all
exec ctest --test-dir "$build" --parallel "$(nproc)" --output-on-failure --no-tests=error "$@"
