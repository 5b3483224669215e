#!/bin/sh
# Packs build/ as the release archive and as a package for the dbc installer, and builds the wheel.
#
#   DIST     where they go; by default dist/
#   PYTHON   an interpreter with pip
set -eu
cd "$(dirname "$0")/.."

dist=${DIST:-dist}
library=libadbc_driver_ursus.so
version=$(build/ursusbridge --version)
version=${version##* }
os=$(go env GOOS)
arch=$(go env GOARCH)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir -p "$dist"

name=ursusbridge-$version-$os-$arch
archive=$stage/$name
mkdir "$archive"
cp build/ursusbridge "build/$library" scripts/install.sh LICENSE "$archive"
# This manifest leaves the library to the loader's search path. install.sh writes one with the full path.
sh scripts/install.sh --manifest "$library" >"$archive/ursus.toml"
sh scripts/licenses.sh "$archive/licenses" ./cmd/...
tar -C "$stage" -czf "$dist/$name.tar.gz" "$name"

# dbc takes the driver's name from the start of the file's name, and adds the library's path to the manifest itself.
# It unpacks no directories, so the licences become one file.
[ "$os" != darwin ] || os=macos
sed '/^\[Driver.shared\]/,$d' "$archive/ursus.toml" >"$archive/MANIFEST"
printf '[Files]\ndriver = "%s"\n' "$library" >>"$archive/MANIFEST"
(cd "$archive" && find licenses -type f | sort | xargs tail -n +1 >NOTICE)
tar -C "$archive" -czf "$dist/ursus_${os}_${arch}_v$version.tar.gz" MANIFEST "$library" LICENSE NOTICE

"${PYTHON:-python3}" -m pip wheel --quiet --no-deps --wheel-dir "$dist" ./python
ls -1 "$dist"
