#!/usr/bin/env bash
# Builds build/invert. Arguments go to CMake, such as -DINVERT_CUDA=OFF.
set -euo pipefail
cd "$(dirname "$0")/.."

if ! command -v cmake >/dev/null; then
  echo "invert needs CMake 4.4 or later, and cmake is not on the PATH; see README.md" >&2
  exit 1
fi
CMAKE_GENERATOR=Ninja cmake -S . -B build -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=16 "$@"
cmake --build build --parallel "$(nproc)"
