#!/usr/bin/env bash
# Installs the Debian or Ubuntu packages that the build needs, and any given as arguments, unless they are installed.
# The compiler and CMake are the user's own: Debian's are too old.
set -euo pipefail

packages=(
  ninja-build pkg-config
  libopenmpi-dev openmpi-bin libhwloc-dev libhdf5-dev zlib1g-dev
  libeigen3-dev libcli11-dev libtomlplusplus-dev nlohmann-json3-dev libfmt-dev librandom123-dev
  "$@"
)

if ! command -v dpkg-query >/dev/null; then
  echo "This is not Debian or Ubuntu, so nothing is installed. The build needs: ${packages[*]}" >&2
  exit 0
fi

is_installed() { [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }

missing=()
for package in "${packages[@]}"; do
  is_installed "$package" || missing+=("$package")
done
((${#missing[@]})) || exit 0

sudo_prefix=()
((EUID == 0)) || sudo_prefix=(sudo)

# These packages enable and start a system service of the same name, but the tests start private daemons. A service that
# was installed before is not changed.
absent_services=()
for service in slurmd slurmctld munge; do
  is_installed "$service" || absent_services+=("$service")
done
disable_new_services() {
  for service in "${absent_services[@]}"; do
    is_installed "$service" || continue
    "${sudo_prefix[@]}" invoke-rc.d --quiet "$service" stop
    "${sudo_prefix[@]}" update-rc.d "$service" disable
  done
}
trap disable_new_services EXIT

echo "Installing ${missing[*]}"
"${sudo_prefix[@]}" apt-get update -qq
"${sudo_prefix[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
