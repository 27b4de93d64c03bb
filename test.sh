#!/usr/bin/env bash
# Installs what is missing, builds everything and runs the tests. Arguments go to CTest: ./test.sh -R Trace
set -euo pipefail
root=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
# shellcheck source=cmake/build.sh
source "$root/cmake/build.sh"

install_build_packages
# The report is tested in a browser, and profiles with Valgrind's callgrind_annotate.
install_missing libgtest-dev libgmock-dev chromium valgrind
configure -DETSIM_BUILD_TESTS=ON
build_target all
exec ctest --test-dir "$build" --parallel "$(nproc)" --output-on-failure --no-tests=error "$@"
