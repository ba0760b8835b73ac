# shellcheck shell=bash
# The CMake build directory. Source toolchain.sh and call use_toolchain first.

WEIR_PRESET=${WEIR_PRESET:-release}
WEIR_BUILD=$WEIR_ROOT/build/$WEIR_PRESET
WEIR_JOBS=${WEIR_JOBS:-$(nproc)}
check_number WEIR_JOBS "$WEIR_JOBS" 1 9999

# CMake remembers where it found the compiler and every library, so a directory that another
# toolchain configured, or that moved with its checkout, has to start over.
is_configured() {
  [[ -e $WEIR_BUILD/build.ninja ]] &&
    grep -qsxF "CMAKE_COMMAND:INTERNAL=$WEIR_TOOLCHAIN/bin/cmake" "$WEIR_BUILD/CMakeCache.txt" &&
    grep -qsxF "CMAKE_HOME_DIRECTORY:INTERNAL=$WEIR_ROOT" "$WEIR_BUILD/CMakeCache.txt"
}

# build_targets TARGET...
# Configures the build directory if need be. Ninja must not run twice in it, so callers take turns.
build_targets() (
  cd "$WEIR_ROOT" || exit
  mkdir -p build
  exec 7>build/.lock
  if ! flock --nonblock 7; then
    say "Waiting for another build in $WEIR_ROOT"
    flock 7
  fi
  if ! is_configured; then
    say "Configuring $WEIR_BUILD"
    rm -f "$WEIR_BUILD/build.ninja"
    cmake --preset "$WEIR_PRESET" --fresh --log-level=NOTICE >&2
  fi
  cmake --build "$WEIR_BUILD" --parallel "$WEIR_JOBS" --target "$@" >&2
)
