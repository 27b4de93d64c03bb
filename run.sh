#!/usr/bin/env bash
# Installs what is missing, builds etsim and runs it: with the arguments given, or else on the default trace.
set -euo pipefail
root=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
# shellcheck source=cmake/build.sh
source "$root/cmake/build.sh"

install_build_packages
is_configured || configure -DETSIM_BUILD_TESTS=OFF
[[ -z ${ETSIM_LLAMA_PREFIX:-} ]] || configure
build_target all

# Options with no command before them belong to `run`.
case ${1:---} in
  -h | --help | --version) ;;
  -*) set -- run "$@" ;;
esac
exec "$build/bin/etsim" "$@"
