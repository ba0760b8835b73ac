# shellcheck shell=bash
# What the tests of scripts/ share. A test file defines test_NAME functions and ends by calling the
# one that its argument names.

source "$(dirname "${BASH_SOURCE[0]}")/../../scripts/lib/common.sh"
source "$WEIR_ROOT/scripts/lib/scratch.sh"
use_scratch

# expect_status STATUS COMMAND...
# Leaves all that the command printed in OUTPUT.
expect_status() {
  local expected=$1 status=0
  shift
  OUTPUT=$("$@" 2>&1) || status=$?
  ((status == expected)) || die "'$*' exited with $status, not $expected, and printed: $OUTPUT"
}

expect_output() { [[ $OUTPUT == *"$1"* ]] || die "expected '$1' in: $OUTPUT"; }

# expect_equal ACTUAL EXPECTED
expect_equal() { [[ $1 == "$2" ]] || die "expected '$2', not '$1'"; }

# Waits until the command succeeds.
await() {
  local deadline=$((SECONDS + 120))
  until "$@"; do
    ((SECONDS < deadline)) || die "gave up waiting for: $*"
    sleep 0.02
  done
}
