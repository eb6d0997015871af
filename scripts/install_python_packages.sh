#!/usr/bin/env bash
# Installs scripts/requirements.txt, and any packages given as arguments, into the virtual environment build/venv.
set -euo pipefail
cd "$(dirname "$0")/.."

venv=build/venv
# The interpreter's version and the environment's path, then one line for each requirement that is installed.
manifest=$venv/installed.txt
describe_interpreter() { echo "$("$venv/bin/python" --version 2>&1) $(pwd -P)"; }

# An environment does not survive a change of either.
if ! grep -qsxF -- "$(describe_interpreter)" "$manifest"; then
  if ! python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
    echo "$0: python3 must be version 3.11 or later" >&2
    exit 1
  fi
  python3 -c 'import ensurepip' 2>/dev/null || scripts/install_packages.sh python3-venv
  python3 -m venv --clear "$venv"
  describe_interpreter >"$manifest"
fi

mapfile -t missing < <(printf '%s\n' "$@" | grep -h '^[^#]' scripts/requirements.txt - | grep -vxFf "$manifest")
((${#missing[@]})) || exit 0

echo "Installing ${missing[*]} into $venv"
"$venv/bin/python" -m pip install --quiet --disable-pip-version-check --upgrade -r scripts/requirements.txt "$@"
printf '%s\n' "${missing[@]}" >>"$manifest"
