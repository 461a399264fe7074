#!/bin/sh
# Runs the core's tests under the address and undefined-behaviour sanitizers.
#
#   tests/core/sanitizers.sh PYTHON [PYTEST ARGUMENT...]    a Python with the test packages
set -eu

python=$(cd "$(dirname "$1")" && pwd)/$(basename "$1")
shift
root=$(cd "$(dirname "$0")/../.." && pwd)
out=$root/build/sanitizers
cd "$root"

"$python" -c 'import pybind11, setuptools; assert int(setuptools.__version__[:2]) >= 77' \
    2>/dev/null || "$python" -m pip install --quiet 'setuptools>=77' pybind11

# The package's own files, beside an instrumented core that is rebuilt only after a change.
mkdir -p "$out/edgevision"
find "$out/edgevision" -type l -delete
for entry in "$root"/edgevision/*; do
    case $entry in *.so | */__pycache__) ;; *) ln -s "$entry" "$out/edgevision/" ;; esac
done
sanitize="-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all"
# Python's own flags have -fwrapv, which would hide signed overflow.
flags="$sanitize -fno-wrapv -g1 -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS"
CC=gcc CXX=g++ CPPFLAGS=$flags LDFLAGS=$sanitize \
    "$python" setup.py --quiet build_ext --build-lib "$out" --build-temp "$out/objects"

# Python is not instrumented, so the runtime is preloaded; it never frees all that it allocates.
cd "$out"
LD_PRELOAD="$(g++ -print-file-name=libasan.so) $(g++ -print-file-name=libstdc++.so)"
export LD_PRELOAD ASAN_OPTIONS=detect_leaks=0 UBSAN_OPTIONS=print_stacktrace=1 PYTHONMALLOC=malloc
export PYTHONPATH="$out:$root"
"$python" -c 'import os, edgevision._core as core; assert core.__file__.startswith(os.getcwd())'
exec "$python" -m pytest -q --capture=sys -o pythonpath= "$root/tests/core" "$@"
