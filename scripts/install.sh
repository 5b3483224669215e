#!/bin/sh
# Installs the CLI, the library and the manifest by which ADBC driver managers find it as "ursus".
# It runs from a built checkout or from an unpacked release archive.
#
#   PREFIX    where to install; by default ~/.local
#   DESTDIR   a staging root, for packagers
#   install.sh --manifest LIBRARY   only prints a manifest
set -eu

library=libadbc_driver_ursus.so
from=$(dirname "$0")
[ -f "$from/$library" ] || from=$from/../build

manifest() {
	version=$("$from/ursusbridge" --version)
	case $(uname -s) in Darwin) os=macos ;; *) os=$(uname -s | tr '[:upper:]' '[:lower:]') ;; esac
	case $(uname -m) in x86_64) arch=amd64 ;; aarch64) arch=arm64 ;; *) arch=$(uname -m) ;; esac
	cat <<-EOF
		manifest_version = 1
		name = "ursusbridge"
		version = "${version##* }"
		license = "Apache-2.0"

		[ADBC]
		version = "1.1.0"

		[Driver]
		entrypoint = "AdbcDriverUrsusInit"

		[Driver.shared]
		${os}_$arch = "$(printf %s "$1" | sed 's/[\\"]/\\&/g')"
	EOF
}

if [ "${1:-}" = --manifest ]; then
	manifest "$2"
	exit
fi

prefix=${PREFIX:-$HOME/.local}
# shellcheck disable=SC2088 # make passes PREFIX=~/x on with its tilde
case $prefix in /*) ;; "~/"*) prefix=$HOME/${prefix#??} ;; *) prefix=$PWD/$prefix ;; esac
prefix=${prefix%/}

hint=
case $(uname -s):$prefix in
Darwin:"${HOME:-}/.local") drivers="$HOME/Library/Application Support/ADBC/Drivers" ;;
*:"${HOME:-}/.local") drivers=${XDG_CONFIG_HOME:-$HOME/.config}/adbc/drivers ;;
Linux:/usr | Linux:/usr/local) drivers=/etc/adbc/drivers ;;
*)
	drivers=$prefix/etc/adbc/drivers
	hint="Unless the prefix is the active Python or conda environment, set ADBC_DRIVER_PATH=$drivers"
	;;
esac

root=${DESTDIR:-}
mkdir -p "$root$prefix/bin" "$root$prefix/lib" "$root$drivers"
# install replaces a file rather than writing into it, so a process that has the old library loaded goes on.
install -m 755 "$from/ursusbridge" "$root$prefix/bin/"
install -m 755 "$from/$library" "$root$prefix/lib/"
manifest "$prefix/lib/$library" >"$root$drivers/ursus.toml"

printf 'Installed %s\n' "$root$prefix/bin/ursusbridge" "$root$prefix/lib/$library" "$root$drivers/ursus.toml"
[ -z "$hint" ] || printf '%s\n' "$hint"
