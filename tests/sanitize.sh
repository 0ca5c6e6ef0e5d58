#!/bin/sh
# Runs the unit tests under ThreadSanitizer, or under the sanitizers named, such as address,undefined.
set -eu
cd "$(dirname "$0")/.."
sanitizers=${1:-thread}
build=build-$(echo "$sanitizers" | tr , -)
cmake --preset develop -B "$build" -DGOLDREF_PYTHON=OFF -DCMAKE_CXX_FLAGS_RELEASE=-O1 \
  -DCMAKE_CXX_FLAGS="-fsanitize=$sanitizers -fno-sanitize-recover=all"
cmake --build "$build" --target unit_tests
TSAN_OPTIONS=allocator_may_return_null=1 ASAN_OPTIONS=allocator_may_return_null=1 "$build/tests/unit_tests"
