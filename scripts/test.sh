#!/usr/bin/env bash
# Installs what is needed, builds, and runs the tests. Arguments go to CMake.
set -euo pipefail
cd "$(dirname "$0")/.."

packages=(libgtest-dev libgmock-dev iproute2 numactl procps python3-venv strace)
# Debian's Slurm would conflict with a cluster's own installation.
command -v sbatch >/dev/null || packages+=(slurm-wlm munge)
scripts/install_packages.sh "${packages[@]}"
scripts/install_python_packages.sh pytest mpi4py nanobind
scripts/build.sh -DINVERT_TESTS=ON -DINVERT_PYTHON=ON "$@"
# Most tests are shorter than the start-up of Open MPI, with its search for networks and its daemon for a single process.
export OMPI_MCA_pml=ob1 OMPI_MCA_ess_singleton_isolated=1
# Tests share the cores, so GOMP_SPINCOUNT limits how long an idle thread spins.
GOMP_SPINCOUNT=2000 ctest --test-dir build --output-on-failure --parallel 2
