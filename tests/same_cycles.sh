#!/usr/bin/env bash
# Cycles must not depend on the compiler, the build type or the host's vector unit. This fails unless all the
# given builds agree, to the cycle, on some traces with each kernel set and on the probes. It needs jq.
#   tests/same_cycles.sh build/bin/etsim OTHER/bin/etsim...
set -euo pipefail
root=$(dirname "$(realpath "${BASH_SOURCE[0]}")")/..
traces=(rms-norm-2048 qwen35-state-copies "$root/tests/data/tiny-llama.json")

if (($# < 2)); then
  echo "usage: tests/same_cycles.sh PROGRAM PROGRAM..." >&2
  exit 2
fi
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Each launch's and each probe's figures, and the counters; nothing that the host's clock or arithmetic decides.
figures() {
  for trace in "${traces[@]}"; do
    for kernels in generic fused resident; do
      for mode in --timed --sample; do
        "$1" run "$trace" --kernels "$kernels" --layers 2 --reference simd $mode --no-cache --json "$scratch/run.json" >/dev/null
        jq -c '(.launches[] | [.name, .kernel, .kernel_cycles, .launch_cycles, .instructions]), .counters' "$scratch/run.json"
      done
    done
  done
  "$1" calibrate --table rtl --json "$scratch/probes.json" >/dev/null
  jq -c '.probes[] | [.name, .simulated]' "$scratch/probes.json"
}

figures "$1" >"$scratch/first"
for program in "${@:2}"; do
  figures "$program" >"$scratch/other"
  diff -u --label "$1" --label "$program" "$scratch/first" "$scratch/other"
  echo "$program: all $(wc -l <"$scratch/other") rows equal those of $1"
done
