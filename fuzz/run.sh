#!/usr/bin/env bash
# Usage: run.sh SECONDS [TARGET...]
# Fuzzes each target, or all of them, on the stable toolchain. What it learns and finds stays in fuzz/target.
set -euo pipefail
cd "$(dirname "$0")"

seconds=$1
shift
read -ra targets <<<"${*:-$(cd seeds && echo *)}"
host=$(rustc --print host-tuple)
work=$PWD/target

# The product's lock file gives the same versions here.
cp ../Cargo.lock .
# These are the flags of cargo-fuzz. Naming the target keeps them from build scripts.
RUSTFLAGS="--cfg fuzzing -Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=4 \
-Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-pc-table \
-Cllvm-args=-sanitizer-coverage-trace-compares" \
  cargo build --examples --target "$host" --target-dir "$work/build"

for target in "${targets[@]}"; do
  mkdir -p "$work/$target"
  "$work/build/$host/debug/examples/$target" -max_total_time="$seconds" -max_len=2048 -timeout=10 \
    -print_final_stats=1 -artifact_prefix="$work/$target-" "$work/$target" "seeds/$target"
done
