#!/usr/bin/env bash
# Installs the packages of Debian or Ubuntu that are missing for the named purposes: see the table.
# Without the right to, it prints the one line to run. CUDA and cuDNN are left to the user.
# With --list first, it only prints the purposes' packages.
set -euo pipefail

declare -A packages=(
  [tools]="g++ cmake ninja-build ccache pkg-config ca-certificates libcli11-dev libcurl4-openssl-dev
           libexpat1-dev libfmt-dev libgloo-dev libhwy-dev libjpeg-dev libonnx-dev libpng-dev
           libproj-dev libprotobuf-dev libssl-dev libstb-dev libtiff-dev libutf8proc-dev libwebp-dev
           libyaml-cpp-dev libzip-dev nlohmann-json3-dev zlib1g-dev"
  [python]="python3 python3-dev python3-venv"
  [package]="dpkg-dev file"
  [tests]="libbenchmark-dev libboost-context-dev libgmock-dev libgtest-dev
           libopenblas-dev librapidcheck-dev xz-utils"
  [peers]="chromium iproute2 munge openmpi-bin slurm-client slurmctld slurmd"
  [clang]="clang-22"
  [arm]="g++-aarch64-linux-gnu qemu-user"
  [roots]="debootstrap"
  [fuzz]="clang-22 libclang-rt-22-dev"
  [lint]="clang-format clang-tidy-22 git python3 python3-venv"
)

if [ "${1:-}" = --list ]; then
  for purpose in "${@:2}"; do xargs -n 1 <<<"${packages[$purpose]}"; done
  exit
fi

if ! command -v dpkg-query >/dev/null; then
  exit 0  # Another distribution: CMake will name whatever it cannot find.
fi

missing=()
for purpose in "$@"; do
  for package in ${packages[$purpose]}; do
    if ! dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null | grep -q 'ok installed'; then
      missing+=("$package")
    fi
  done
done
[ ${#missing[@]} -gt 0 ] || exit 0

# shellcheck disable=SC1091
read -r system release < <(. /etc/os-release && echo "$ID ${VERSION_ID:-}")
case "$system $release" in
  "debian 10" | "debian 11" | "ubuntu 1"* | "ubuntu 2"[0-3].*)
    echo "The libraries of $system $release are too old to build with. Use Debian 12, Ubuntu 24.04 or later." >&2
    exit 1
    ;;
esac

as_root=()
if [ "$(id -u)" -ne 0 ]; then
  if ! sudo -n true 2>/dev/null; then
    echo "Some packages are missing. Run this line, and then make again:" >&2
    echo "  sudo apt-get update && sudo apt-get install --no-install-recommends ${missing[*]}" >&2
    exit 1
  fi
  as_root=(sudo)
fi

echo "Installing ${missing[*]}" >&2
"${as_root[@]}" apt-get update -qq
unknown=()
for package in "${missing[@]}"; do
  [ -n "$(apt-cache show "$package" 2>/dev/null)" ] || unknown+=("$package")
done
if [ ${#unknown[@]} -gt 0 ]; then
  echo "apt does not know these packages: ${unknown[*]}" >&2
  [ "$system" != ubuntu ] || echo "Most are in Ubuntu's universe: sudo add-apt-repository universe" >&2
  [[ ${unknown[*]} != *-22* ]] || echo "LLVM 22 is at https://apt.llvm.org" >&2
  exit 1
fi
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
  apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
