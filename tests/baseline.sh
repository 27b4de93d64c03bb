#!/usr/bin/env bash
# The simulated cycles of the quick traces and of every probe are checked in, so that they never move unnoticed.
#   tests/baseline.sh update [PROGRAM]   rewrites both; without PROGRAM it builds etsim first. It needs jq
#   tests/baseline.sh check [PROGRAM]    fails if the traces' have moved; the tests run this, and the probes
# The traces' cycles are those of one RISC-V compiler's code. With another, `check` ends with status 77.
set -euo pipefail
root=$(dirname "$(realpath "${BASH_SOURCE[0]}")")/..
data=$root/tests/data
program=${2:-$root/run.sh}
traces=(rms-norm-2048 qwen35-state-copies "$data/tiny-llama.json")
compiler=$(riscv64-unknown-elf-gcc -dumpversion)

if [[ ${1:-} != update && ${1:-} != check ]]; then
  echo "usage: tests/baseline.sh update|check [PROGRAM]" >&2
  exit 2
fi
if [[ $1 == check && $compiler != "$(<"$data/baseline_compiler.txt")" ]]; then
  echo "The baseline is of RISC-V GCC $(<"$data/baseline_compiler.txt"), and this is $compiler." >&2
  exit 77
fi
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
"$program" sweep "${traces[@]}" --kernels generic,fused,resident --layers 2 --timed --cache "$scratch" \
  -o "$scratch/baseline.csv" --columns trace,kernels,cycles,kernel_cycles,launch_cycles,instructions

is_unchanged() { diff --strip-trailing-cr --new-file -u --label "$1" --label now "$data/$1" "$scratch/$1"; }

if [[ $1 == check ]]; then
  is_unchanged baseline.csv && exit 0
  echo "The cycles have moved. If they should have, run: tests/baseline.sh update" >&2
  exit 1
fi
"$program" calibrate --json "$scratch/probes.json" >/dev/null
jq -r '["probe", "cycles"], (.probes[] | [.name, .simulated]) | @tsv' "$scratch/probes.json" >"$scratch/probe_cycles.tsv"
echo "$compiler" >"$scratch/baseline_compiler.txt"
for file in baseline.csv probe_cycles.tsv baseline_compiler.txt; do
  is_unchanged $file || cp "$scratch/$file" "$data"
done
