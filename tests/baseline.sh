#!/usr/bin/env bash
# The simulated cycles of the quick traces are checked in, so that they never move unnoticed.
#   tests/baseline.sh update [PROGRAM]   rewrites them; without PROGRAM it builds etsim first
#   tests/baseline.sh check [PROGRAM]    fails if they have moved; the tests run this
set -euo pipefail
root=$(dirname "$(realpath "${BASH_SOURCE[0]}")")/..
baseline=$root/tests/data/baseline.csv
program=${2:-$root/run.sh}
traces=(rms-norm-2048 qwen35-state-copies "$root/tests/data/tiny-llama.json")

if [[ ${1:-} != update && ${1:-} != check ]]; then
  echo "usage: tests/baseline.sh update|check [PROGRAM]" >&2
  exit 2
fi
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
"$program" sweep "${traces[@]}" --kernels generic,fused,resident --layers 2 --cache "$scratch" -o "$scratch/now.csv" \
  --columns trace,kernels,cycles,kernel_cycles,launch_cycles,instructions

diff --strip-trailing-cr --new-file -u --label baseline --label now "$baseline" "$scratch/now.csv" && exit 0
if [[ $1 == check ]]; then
  echo "The cycles have moved. If they should have, run: tests/baseline.sh update" >&2
  exit 1
fi
cp "$scratch/now.csv" "$baseline"
