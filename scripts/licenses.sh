#!/bin/sh
# Usage: licenses.sh DIR PACKAGE...
# Copies to DIR the licences of Go and of every module that the packages link. Run it from the repository's root.
set -eu
out=$1
shift

modules=$(go list -buildvcs=false -deps -f '{{with .Module}}{{.Path}} {{.Dir}}{{end}}' "$@")
goroot=$(go env GOROOT)
[ -f "$goroot/LICENSE" ] || goroot=$(go list -m -f '{{.Dir}}' golang.org/x/sys) # distributions move Go's; this is the same text

printf '%s\ngo %s\n' "$modules" "$goroot" | sort -u | while read -r module dir; do
	[ -n "$module" ] || continue
	mkdir -p "$out/$module"
	find "$dir" -maxdepth 1 -type f \( -iname '*licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' \) ! -name '*.go' \
		-exec install -m 644 {} "$out/$module" \;
	if [ -z "$(ls "$out/$module")" ]; then
		echo "licenses.sh: $module has no licence file" >&2
		exit 1
	fi
done
