# shellcheck shell=bash
# Installs the toolchain of environment.yml into the user's cache folder, and puts it on PATH.
# Source this file, then call use_toolchain.

# shellcheck source=scripts/lib/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

use_toolchain() {
  local digest
  digest=$(grep -v '^ *#' "$WEIR_ROOT/environment.yml" | sha256sum | cut -c1-12)
  WEIR_TOOLCHAIN=$WEIR_CACHE/toolchain-$digest
  if [[ ! -e $WEIR_TOOLCHAIN/.complete ]]; then
    say "Installing the toolchain into $WEIR_TOOLCHAIN"
    micromamba create -y -q -r "$WEIR_CACHE/mamba" -p "$WEIR_TOOLCHAIN" \
      -f "$WEIR_ROOT/environment.yml" --override-channels -c conda-forge >&2
    touch "$WEIR_TOOLCHAIN/.complete"
  fi
  export PATH=$WEIR_TOOLCHAIN/bin:$PATH
  export CXX=$WEIR_TOOLCHAIN/bin/x86_64-conda-linux-gnu-g++
  export CMAKE_PREFIX_PATH=$WEIR_TOOLCHAIN
  export JAVA_HOME=$WEIR_TOOLCHAIN/lib/jvm
  # With a base directory, clones in different places share cache entries.
  export CCACHE_DIR=$WEIR_CACHE/ccache CCACHE_BASEDIR=$WEIR_ROOT CCACHE_NOHASHDIR=1
}
