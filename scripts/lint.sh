#!/usr/bin/env bash
# Checks the format and style of all sources.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install_packages.sh git clang-22 clang-format-22 clang-tidy-22 libomp-22-dev shellcheck python3-venv \
  libgtest-dev libgmock-dev
scripts/install_python_packages.sh ruff mypy nanobind

git ls-files -z '*.c' '*.h' '*.cpp' '*.hpp' '*.cu' '*.cuh' | xargs -0 clang-format-22 --dry-run --Werror
git ls-files -z '*.sh' '*.sh.in' '*.slurm' .ci/run | xargs -0 shellcheck
build/venv/bin/ruff check
build/venv/bin/ruff format --check
build/venv/bin/mypy

# clang-tidy spends most of its time in the libraries' headers, so it reads a unity build. The file-local names of a
# CMake target must therefore differ.
log=build/tidy.log
# clang-tidy defaults to the distribution's libstdc++, which may predate C++23, so select that of the g++ on PATH.
gcc_directory=$(dirname "$(g++ -print-libgcc-file-name)")
{
  cmake -S . -B build/tidy -G Ninja -DCMAKE_CXX_COMPILER=clang++-22 -DINVERT_TESTS=ON -DCMAKE_UNITY_BUILD=ON \
    -DCMAKE_UNITY_BUILD_BATCH_SIZE=0 -DINVERT_PYTHON=ON "$@" &&
    cmake --build build/tidy --target build_info &&
    run-clang-tidy-22 -quiet -j "$(nproc)" -p build/tidy -source-filter '.*\.(cpp|cxx)$' \
      -extra-arg="--gcc-install-dir=$gcc_directory"
} >"$log" 2>&1 || {
  grep -i -A3 -E 'error|warning:' "$log"
  exit 1
}
