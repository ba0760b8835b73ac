# shellcheck shell=bash
# Finds or downloads a program that installs conda-forge packages. Source common.sh first.

MICROMAMBA_VERSION=2.9.0-0
MICROMAMBA_URL=https://github.com/mamba-org/micromamba-releases/releases/download/$MICROMAMBA_VERSION
# A release is the bin/micromamba of conda-forge's package with the same version and build number.
declare -A MICROMAMBA_SHA256=(
  ['linux-64']=366cd9cd8be14df1ab8ed50352a82111082a36686b2d389fdb79a92c3fafb3e3
  ['linux-aarch64']=9f93b974adcb4d166996af969b6cd371287d1a3e52733704727884d9b74cb7a7
)

# Prints conda's name for this kind of machine.
conda_platform() {
  case $(uname -sm) in
    'Linux x86_64') echo linux-64 ;;
    'Linux aarch64') echo linux-aarch64 ;;
    *) die "the toolchain is for Linux on x86_64 or aarch64, and this is $(uname -sm)" ;;
  esac
}

# download URL FILE
download() {
  if type -P curl >/dev/null; then
    curl --fail --silent --show-error --location --retry 3 --connect-timeout 20 --output "$2" "$1"
  elif type -P wget >/dev/null; then
    wget --no-verbose --tries=4 --timeout=20 --output-document="$2" "$1"
  else
    die "found neither curl nor wget to download micromamba with; install one of the three"
  fi
}

# fetch_micromamba PLATFORM DIR
fetch_micromamba() {
  local url=$MICROMAMBA_URL/micromamba-$1 expected=${MICROMAMBA_SHA256[$1]} actual
  say "Found no micromamba, mamba or conda; downloading micromamba $MICROMAMBA_VERSION (18 MB)"
  mkdir "$2"
  download "$url" "$2/micromamba" ||
    die "could not download $url; check the network, or put micromamba, mamba or conda on PATH"
  actual=$(sha256sum <"$2/micromamba" | cut -c1-64)
  [[ $actual == "$expected" ]] ||
    die "refusing to run $url: its SHA-256 is $actual, not $expected"
  chmod +x "$2/micromamba"
}

# Prints the path of micromamba, mamba or conda, and downloads the first if there is none.
find_installer() {
  local name path platform dir
  for name in micromamba mamba conda; do
    # An unrelated test runner is called mamba too.
    if path=$(type -P "$name") && [[ $("$path" create --help 2>&1) == *--override-channels* ]]; then
      echo "$path"
      return
    fi
  done
  platform=$(conda_platform)
  dir=$WEIR_CACHE/micromamba-$MICROMAMBA_VERSION-$platform
  install_once "$dir" fetch_micromamba "$platform" "$dir"
  echo "$dir/micromamba"
}
