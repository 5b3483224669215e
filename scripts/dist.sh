#!/bin/sh
# Packs the release archive from build/, and builds the wheel.
#
#   DIST     where they go; by default dist/
#   PYTHON   an interpreter with pip
set -eu
cd "$(dirname "$0")/.."

dist=${DIST:-dist}
version=$(build/ursusbridge --version)
name=ursusbridge-${version##* }-$(go env GOOS)-$(go env GOARCH)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

mkdir -p "$dist" "$stage/$name"
cp build/ursusbridge build/libadbc_driver_ursus.so scripts/install.sh LICENSE "$stage/$name"
# This manifest leaves the library to the loader's search path. install.sh writes one with the full path.
sh scripts/install.sh --manifest libadbc_driver_ursus.so >"$stage/$name/ursus.toml"
sh scripts/licenses.sh "$stage/$name/licenses" ./cmd/...
tar -C "$stage" -czf "$dist/$name.tar.gz" "$name"

"${PYTHON:-python3}" -m pip wheel --quiet --no-deps --wheel-dir "$dist" ./python
ls -1 "$dist"
