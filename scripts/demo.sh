#!/usr/bin/env bash
# Installs what is needed, builds build/invert, and solves on a field that it generates. Arguments go to CMake.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install_packages.sh python3-venv
scripts/install_python_packages.sh
scripts/build.sh "$@"
build/invert inputs/demo.toml
