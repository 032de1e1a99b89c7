#!/usr/bin/env bash
# Installs a build, moves the result, and uses it: the program, its completion, and the library from another project.
set -euo pipefail
build=$1
checkout=$(realpath "$(dirname "$0")/..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

cmake --install "$build" --prefix first >/dev/null
mv first prefix
PATH=$work/prefix/bin:$PATH
test -z "$(find prefix -type l)"
test -s prefix/share/nodulekit/dicom.dic

nodulekit phantom --out scans --scale 0.8
LD_DEBUG=files LD_DEBUG_OUTPUT=loaded nodulekit detect scans --out found >shown
grep solid shown
grep -q "$work/prefix/.*libnodulekit_methods" loaded.*
test "$(cat loaded.* | grep -c "$build/lib")" = 0
nodulekit train --config ablations/moments-24 --data scans --out model --set clusters.pixels_per_class=2000

# shellcheck source=../tools/completion/nodulekit.bash
source prefix/share/bash-completion/completions/nodulekit
COMP_WORDS=(nodulekit train --config dbp)
COMP_CWORD=3
_nodulekit
test "${COMPREPLY[*]}" = dbpndnet

cmake -S "$checkout/examples/find_package" -B example -G Ninja -DCMAKE_PREFIX_PATH="$work/prefix" >/dev/null
cmake --build example
example/find_nodules scans >listed
grep -E '^phantom-0-000: [0-9.]+ mm in the (left|right) lung$' listed
cmp results/scans.csv found/scans.csv
