# shellcheck shell=bash
# conda-forge's Prometheus comes without promtool, so that is taken from the system's packages.
# Source common.sh first.

# fetch_promtool DIR
# Unpacks Debian's or Ubuntu's package, with package lists of its own so that it needs no root.
fetch_promtool() {
  local apt=(apt-get -qq -o "Dir::State::Lists=$1/lists" -o "Dir::Cache=$1/cache" -o APT::Sandbox::User="$(id -un)")
  mkdir -p "$1/lists/partial" "$1/cache" "$1/bin"
  (
    cd "$1" && "${apt[@]}" update &&
      { "${apt[@]}" download promtool 2>/dev/null || "${apt[@]}" download prometheus; } &&
      dpkg-deb --fsys-tarfile ./*.deb | tar -xC bin --strip-components=3 ./usr/bin/promtool &&
      rm -rf lists cache ./*.deb
  ) || exit
}

# Puts promtool on PATH if it can. Without it, one test is skipped.
use_promtool() {
  if type -P promtool >/dev/null; then return; fi
  if type -P apt-get >/dev/null && install_once "$WEIR_CACHE/promtool" fetch_promtool "$WEIR_CACHE/promtool"; then
    export PATH=$PATH:$WEIR_CACHE/promtool/bin
  else
    say "promtool is not on PATH and could not be fetched, so its test will be skipped"
  fi
}
