# shellcheck shell=bash
# Installs the toolchain of environment.yml into the user's cache folder, and puts it on PATH.
# Source this file, then call use_toolchain.

source "$(dirname "${BASH_SOURCE[0]}")/common.sh"
source "$WEIR_ROOT/scripts/lib/installer.sh"

# Prints environment.yml without its comments, and with the compiler for this machine.
environment_file() {
  local platform
  platform=$(conda_platform)
  sed -e '/^ *#/d' -e "s/_linux-64=/_$platform=/" "$WEIR_ROOT/environment.yml"
}

# Programs are linked against the toolchain's sysroot but run on the machine's C library.
check_glibc() {
  local needed found
  needed=$(environment_file | sed -n 's/.*sysroot_.*=//p')
  found=$(getconf GNU_LIBC_VERSION 2>/dev/null) || die "the toolchain needs a Linux with glibc"
  printf '%s\n' "$needed" "${found#glibc }" | sort --version-sort --check=quiet ||
    die "the toolchain needs glibc $needed or later, and this machine has $found"
}

# The packages write their prefix unquoted into GCC's specs and pkg-config's files, and the shell
# wrapper around pkg-config splits it into words.
escape_spaces_in_prefix() {
  local file text
  for file in "$WEIR_TOOLCHAIN"/lib/gcc/*/*/specs "$WEIR_TOOLCHAIN"/lib/pkgconfig/*.pc; do
    text=$(<"$file")
    # It may be a hard link into the package cache.
    rm "$file"
    printf '%s\n' "${text//"$WEIR_TOOLCHAIN"/"${WEIR_TOOLCHAIN// /\\ }"}" >"$file"
  done
  ln -sf pkg-config.bin "$WEIR_TOOLCHAIN/bin/pkg-config"
}

# install_packages PREFIX PACKAGE...
# The packages go on the command line, which the three installers read alike. Their ways with an
# environment file differ.
install_packages() {
  local installer flags=(--yes --override-channels --channel conda-forge)
  installer=$(find_installer)
  if [[ ! -t 2 ]]; then flags+=(--quiet); fi
  MAMBA_ROOT_PREFIX=$WEIR_CACHE/mamba CONDA_PKGS_DIRS=$WEIR_CACHE/mamba/pkgs \
    "$installer" create "${flags[@]}" --prefix "$@" </dev/null ||
    die "$installer could not install the packages; its reason is above." \
      "Another try keeps what has been downloaded"
}

install_toolchain() {
  local packages
  check_glibc
  mapfile -t packages < <(environment_file | sed -n '/^dependencies:/,$s/^ *- *//p')
  say "Installing the compiler, libraries and JDK into $WEIR_TOOLCHAIN"
  say "This happens once: it downloads about 800 MB, fills 4 GB and takes a few minutes"
  install_packages "$WEIR_TOOLCHAIN" "${packages[@]}"
  if [[ $WEIR_TOOLCHAIN == *' '* ]]; then escape_spaces_in_prefix; fi
}

# use_packages PACKAGE...
# Puts programs that no build needs at the end of PATH, and installs them if they are missing.
use_packages() {
  local prefix
  prefix=$WEIR_CACHE/programs-$(digest <<<"$*")
  [[ -e $prefix/.complete ]] || say "Installing $*, once"
  install_once "$prefix" install_packages "$prefix" "$@"
  export PATH=$PATH:$prefix/bin
}

# etcd and an S3 server.
use_test_servers() { use_packages etcd=3.4.16 seaweedfs=4.18; }

use_toolchain() {
  WEIR_TOOLCHAIN=$WEIR_CACHE/toolchain-$(environment_file | digest)
  install_once "$WEIR_TOOLCHAIN" install_toolchain
  # These would mix in the libraries of another prefix, such as an active conda environment.
  unset CPPFLAGS CXXFLAGS LDFLAGS CPATH CPLUS_INCLUDE_PATH LIBRARY_PATH LD_LIBRARY_PATH \
    PKG_CONFIG_PATH CONDA_PREFIX
  export PATH=$WEIR_TOOLCHAIN/bin:$PATH
  CXX=$WEIR_TOOLCHAIN/bin/$(uname -m)-conda-linux-gnu-g++
  export CXX CMAKE_PREFIX_PATH=$WEIR_TOOLCHAIN JAVA_HOME=$WEIR_TOOLCHAIN/lib/jvm
  # With a base directory, clones in different places share cache entries.
  export CCACHE_DIR=$WEIR_CACHE/ccache CCACHE_BASEDIR=$WEIR_ROOT CCACHE_NOHASHDIR=1
  # Without this, ccache leaves sources with a precompiled header alone.
  export CCACHE_SLOPPINESS=pch_defines,time_macros
}
