#!/usr/bin/env bash
# Installs the toolchain on a make-believe bare machine: a PATH of basic tools, an empty cache, a
# stand-in for micromamba, and a release page on loopback. Its paths have spaces in them.
source "$(dirname "$0")/harness.sh"

machine="$SCRATCH/bare machine"
mkdir -p "$machine"/{bin,release,'a clone'}
cp -r "$WEIR_ROOT"/{scripts,environment.yml} "$machine/a clone"

add_tools() {
  local tool
  for tool; do ln -s "$(type -P "$tool")" "$machine/bin"; done
}
add_tools bash chmod cut dirname flock getconf ln mkdir realpath rm sed sha256sum sleep sort touch uname

# The stand-in logs its calls, makes a small prefix, and then obeys the files "hold" and "fail".
cat >"$machine/installer" <<'EOF'
#!/usr/bin/env bash
if [[ $2 == --help ]]; then echo --override-channels && exit; fi
echo "${0##*/} $*" >>"$HOME/calls"
while [[ $1 != --prefix ]]; do shift; done
mkdir "$2" && mkdir -p "$2"/{bin,lib/pkgconfig,lib/gcc/target/14} || exit
echo "-rpath $2/lib" >"$2/lib/gcc/target/14/specs"
echo "prefix=$2" >"$2/lib/pkgconfig/library.pc"
touch "$HOME/started"
while [[ -e $HOME/hold ]]; do sleep 0.02; done
[[ ! -e $HOME/fail ]]
EOF
chmod +x "$machine/installer"
checksum=$(sha256sum <"$machine/installer" | cut -c1-64)
release_url=file:///no/release/page

cat >"$machine/a clone/scripts/install" <<'EOF'
source "$(dirname "$0")/lib/toolchain.sh"
MICROMAMBA_URL=$1
MICROMAMBA_SHA256[$(conda_platform)]=$2
use_toolchain
echo "ready: $WEIR_TOOLCHAIN"
EOF

bare_bash=(env -i HOME="$machine" PATH="$machine/bin" bash "$machine/a clone/scripts/install")
install() { "${bare_bash[@]}" "$release_url" "$checksum"; }

provide() { cp "$machine/installer" "$machine/bin/$1"; }

installers_called() { cut -d ' ' -f1 "$machine/calls" | xargs; }

serve_release() {
  cp "$machine/installer" "$machine/release/micromamba-linux-64"
  cp "$machine/installer" "$machine/release/micromamba-linux-aarch64"
  java -XX:TieredStopAtLevel=1 -Djava.net.preferIPv4Stack=true -m jdk.httpserver \
    -b 127.0.0.1 -p 0 -d "$machine/release" >"$SCRATCH/server.log" &
  await grep -qs '^URL .*/$' "$SCRATCH/server.log"
  release_url=$(sed -n 's/^URL \(.*\)\/$/\1/p' "$SCRATCH/server.log")
}

test_downloads_micromamba_when_there_is_no_installer() {
  add_tools curl
  serve_release
  expect_status 0 install
  expect_output 'Found no micromamba, mamba or conda; downloading micromamba'
  expect_output "ready: $machine/.cache/weir/toolchain-"
  expect_equal "$(installers_called)" micromamba
  OUTPUT=$(<"$machine/calls")
  expect_output '--override-channels --channel conda-forge'
  expect_output ' librdkafka='
}

test_refuses_a_download_with_another_checksum() {
  add_tools curl
  serve_release
  local served=$checksum checksum=${checksum//?/0}
  expect_status 1 install
  expect_output "its SHA-256 is $served, not $checksum"
  [[ ! -e $machine/calls ]] || die "the download was run"
  expect_equal "$(find "$machine/.cache" -name micromamba)" ''
  checksum=$served
  expect_status 0 install
}

test_names_the_address_when_the_download_fails() {
  add_tools curl
  serve_release
  rm "$machine/release"/*
  expect_status 1 install
  expect_output "could not download $release_url/micromamba-linux-"
}

test_says_what_to_install_when_nothing_can_download() {
  expect_status 1 install
  expect_output 'found neither curl nor wget'
}

test_prefers_micromamba_then_mamba_then_conda() {
  local name
  for name in conda mamba micromamba; do
    provide "$name"
    expect_status 0 install
    rm -r "$machine/.cache"
  done
  expect_equal "$(installers_called)" 'conda mamba micromamba'
}

test_passes_over_another_program_called_mamba() {
  ln -s "$(type -P true)" "$machine/bin/mamba"
  provide conda
  expect_status 0 install
  expect_equal "$(installers_called)" conda
}

test_installs_again_only_when_the_packages_change() {
  provide conda
  expect_status 0 install
  echo '# A comment' >>"$machine/a clone/environment.yml"
  expect_status 0 install
  expect_equal "$(installers_called)" conda
  echo '  - zlib=1.3' >>"$machine/a clone/environment.yml"
  expect_status 0 install
  expect_equal "$(installers_called)" 'conda conda'
}

test_concurrent_runs_install_once() {
  provide conda
  touch "$machine/hold"
  install &
  local first=$!
  await test -e "$machine/started"
  install 2>"$SCRATCH/second.log" &
  local second=$!
  await grep -qs 'Waiting for another process that is installing' "$SCRATCH/second.log"
  rm "$machine/hold"
  wait "$first"
  wait "$second"
  expect_equal "$(installers_called)" conda
}

test_recovers_from_a_killed_install() {
  provide conda
  touch "$machine/hold"
  setsid "${bare_bash[@]}" "$release_url" "$checksum" &
  await test -e "$machine/started"
  kill -KILL -- "-$!"
  wait "$!" || expect_equal $? 137
  rm "$machine/hold"
  test -d "$machine"/.cache/weir/toolchain-*/lib
  expect_status 0 install
  expect_equal "$(installers_called)" 'conda conda'
}

test_recovers_from_a_failed_install() {
  provide conda
  touch "$machine/fail"
  expect_status 1 install
  expect_output 'conda could not install the packages'
  rm "$machine/fail"
  expect_status 0 install
  expect_equal "$(installers_called)" 'conda conda'
}

test_escapes_spaces_for_gcc_and_pkg_config() {
  provide conda
  expect_status 0 install
  local prefix=${OUTPUT##*ready: }
  expect_equal "$(<"$prefix/lib/gcc/target/14/specs")" "-rpath ${prefix// /\\ }/lib"
  expect_equal "$(<"$prefix/lib/pkgconfig/library.pc")" "prefix=${prefix// /\\ }"
}

test_refuses_an_old_c_library_before_downloading() {
  provide conda
  rm "$machine/bin/getconf"
  printf '#!/bin/sh\necho glibc 2.9\n' >"$machine/bin/getconf"
  chmod +x "$machine/bin/getconf"
  expect_status 1 install
  expect_output 'or later, and this machine has glibc 2.9'
  [[ ! -e $machine/calls ]] || die "the installer was run"
}

"test_$1"
