# shellcheck shell=bash
# Runs clang-tidy and remembers what passed. A pass is stored under a hash of all that decides it:
# the tool's version, its configuration, the compiler flags, and the content of the source and of
# everything it includes. The paths of the checkout and the toolchain are left out, so clones share
# their passes, and a new package costs only those of the sources that it changes.

TIDY_PASSES=$WEIR_CACHE/tidy
# GCC is the judge of warnings. Clang has others, and does not know some of GCC's flags.
TIDY_FLAGS=(--quiet --extra-arg=-w)

# Leaves in SCRATCH the compilation database without GCC's precompiled headers, which Clang cannot
# read, and generates the headers that sources include.
prepare_database() {
  local headers
  build_targets build.ninja
  mapfile -t headers < <(ninja -C "$WEIR_BUILD" -t targets all |
    sed -n 's/^\(generated\/.*\.h\): CUSTOM_COMMAND$/\1/p')
  if ((${#headers[@]})); then build_targets "${headers[@]}"; fi
  sed -E 's/ -Winvalid-pch( -x c\+\+-header)? -include .*cmake_pch\.hxx(\\")? -/ -/' \
    "$WEIR_BUILD/compile_commands.json" >"$SCRATCH/compile_commands.json"
}

# Prints "SOURCE<tab>INPUT" for every file that each compiled source reads, itself included.
# A source that does not preprocess is absent, and clang-tidy will say why.
list_inputs() {
  { clang-scan-deps -j "$WEIR_JOBS" -compilation-database "$SCRATCH/compile_commands.json" \
    2>/dev/null || true; } | awk '
    /^[^ ]/ { source = ""; sub(/^[^:]*:/, "") }
    {
      sub(/\\$/, "")
      gsub(/\\ /, "\001")
      for (i = 1; i <= NF; i++) {
        input = $i
        gsub("\001", " ", input)
        if (source == "") source = input
        print source "\t" input
      }
    }'
}

# Leaves in SCRATCH what tidy_key reads: "inputs", with lines of "SOURCE<tab>INPUT<tab>HASH", and
# "settings".
hash_inputs() {
  touch "$SCRATCH/hashed-at"
  list_inputs >"$SCRATCH/paths"
  cut -f2 "$SCRATCH/paths" | sort -u | xargs -r -d '\n' sha256sum >"$SCRATCH/hashes"
  awk -F '\t' 'NR == FNR { hash[substr($0, 67)] = substr($0, 1, 64); next }
    { print $0 "\t" hash[$2] }' "$SCRATCH/hashes" "$SCRATCH/paths" >"$SCRATCH/inputs"
  {
    clang-tidy --version | grep -i version
    echo "${TIDY_FLAGS[*]}"
    find . -path ./build -prune -o -name .clang-tidy -print | sort | xargs -d '\n' sha256sum
  } >"$SCRATCH/settings"
}

# Prints the lines of "inputs" that belong to a source, and fails if there is none.
inputs_of() { grep -F -- "$WEIR_ROOT/$1"$'\t' "$SCRATCH/inputs"; }

# Prints the name under which a pass of this source is stored, or nothing if its inputs are unknown.
tidy_key() {
  local inputs flags
  inputs=$(inputs_of "$1") || return 0
  flags=$(grep -F -B1 -- "\"file\": \"$WEIR_ROOT/$1\"" "$SCRATCH/compile_commands.json")
  flags=${flags//"$WEIR_TOOLCHAIN"/} inputs=${inputs//"$WEIR_TOOLCHAIN"/}
  ROOT=$WEIR_ROOT/ awk '{
    while (at = index($0, ENVIRON["ROOT"]))
      $0 = substr($0, 1, at - 1) substr($0, at + length(ENVIRON["ROOT"]))
    print
  }' "$SCRATCH/settings" - <<<"${flags//"$WEIR_ROOT "/ }"$'\n'"$inputs" | sha256sum | cut -c1-64
}

# A file that was edited after it was hashed may not be the one that clang-tidy saw.
edited_since_hashing() {
  local input
  while IFS=$'\t' read -r _ input _; do
    if [[ $input -nt $SCRATCH/hashed-at ]]; then return 0; fi
  done < <(inputs_of "$1")
  return 1
}

# tidy_one FILE KEY
# Prints the findings in one piece, so that parallel runs do not mix theirs.
tidy_one() {
  local findings
  if findings=$(clang-tidy -p "$SCRATCH" "${TIDY_FLAGS[@]}" "$1" 2>&1); then
    echo "clang-tidy: $1" >&2
    if [[ -n $2 ]] && ! edited_since_hashing "$1"; then touch "$TIDY_PASSES/$2"; fi
  else
    printf 'clang-tidy: %s FAILED\n%s\n' "$1" "$findings" >&2
    touch "$SCRATCH/tidy-failed"
  fi
}

# run_tidy FILE...
# Takes paths relative to the checkout, and creates SCRATCH/tidy-failed if there are findings.
# A header is checked through the given sources that include it, or alone if none does.
run_tidy() {
  local file key running=0 unchanged=0
  prepare_database
  hash_inputs
  mkdir -p "$TIDY_PASSES"
  for file; do
    if [[ $file == *.cpp ]]; then inputs_of "$file" | cut -f2 || true; fi
  done | sort -u >"$SCRATCH/included"
  for file; do
    if [[ $file == *.h ]] && grep -qxF -- "$WEIR_ROOT/$file" "$SCRATCH/included"; then continue; fi
    key=''
    if [[ $file == *.cpp ]]; then key=$(tidy_key "$file"); fi
    if [[ -n $key && -e $TIDY_PASSES/$key ]]; then
      unchanged=$((unchanged + 1))
      continue
    fi
    if ((++running > WEIR_JOBS)); then wait -n; fi
    tidy_one "$file" "$key" &
  done
  wait
  echo "clang-tidy: $unchanged sources are unchanged since they passed" >&2
}
