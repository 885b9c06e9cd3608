#!/usr/bin/env bash
# Unpacks Debian's libraries for 64-bit Arm into a folder, for cmake/arm.cmake. It installs nothing.
# Usage: arm_root.sh FOLDER
set -euo pipefail
wanted=$("$(dirname "$0")/packages.sh" --list tools tests | grep -E -- '-dev$' | grep -vE 'boost|openblas')
[ "$(cat "$1/unpacked" 2>/dev/null)" != "$wanted" ] || exit 0

rm -rf "$1"
mkdir -p "$1"/apt/{lists,archives}/partial
cd "$1"
touch apt/status
apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o "APT::Sandbox::User=$(id -un)"
     -o "Dir::State=$PWD/apt" -o "Dir::State::Status=$PWD/apt/status" -o "Dir::Cache=$PWD/apt")
echo "Fetching the libraries for Arm into $1" >&2
"${apt[@]}" update
# shellcheck disable=SC2086
"${apt[@]}" install --yes --download-only --no-install-recommends $wanted
for package in apt/archives/*.deb; do dpkg-deb --extract "$package" .; done
rm -rf apt

[ -e lib ] || ln -s usr/lib lib
find . -type l -lname '/*' | while read -r link; do ln -sfn "$PWD$(readlink "$link")" "$link"; done
echo "$wanted" >unpacked
