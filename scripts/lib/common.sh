# shellcheck shell=bash
# What every script shares: its folders, its messages, and one-time installs into the cache.

set -euo pipefail
shopt -s inherit_errexit

WEIR_ROOT=$(CDPATH='' cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
WEIR_CACHE=$(realpath -m "${WEIR_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/weir}")
export WEIR_ROOT WEIR_CACHE

say() { printf '==> %s\n' "$*" >&2; }

die() {
  printf '%s: %s\n' "${0##*/}" "$*" >&2
  exit 1
}

# Prints the comment at the top of the running script, which is its manual.
print_help() { sed -n '2,/^[^#]/s/^# \?//p' "$0"; }

usage_error() {
  printf '%s: %s\nTry %s --help.\n' "${0##*/}" "$*" "$0" >&2
  exit 2
}

# check_number FLAG VALUE MIN MAX
check_number() {
  if [[ ! $2 =~ ^(0|[1-9][0-9]{0,11})$ ]] || (($2 < $3 || $2 > $4)); then
    usage_error "$1 takes a number from $3 to $4, not '$2'"
  fi
}

# A short hash of standard input, to name a cache entry by its content.
digest() { sha256sum | cut -c1-12; }

# install_once DIR COMMAND...
# Runs COMMAND, which must create DIR, unless that has succeeded before. Concurrent callers wait
# for the first, and the remains of an interrupted attempt are removed before the next.
# Do not call it as a condition, where bash would ignore the failures inside COMMAND.
install_once() {
  local dir=$1
  shift
  if [[ -e $dir/.complete ]]; then return; fi
  mkdir -p "${dir%/*}"
  (
    if ! flock --nonblock 9; then
      say "Waiting for another process that is installing $dir"
      flock 9
    fi
    if [[ -e $dir/.complete ]]; then exit; fi
    trap '[[ -e $dir/.complete ]] || rm -rf "$dir"' EXIT
    rm -rf "$dir"
    "$@" >&2
    touch "$dir/.complete"
  ) 9>"$dir.lock"
}
