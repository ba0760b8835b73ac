# shellcheck shell=bash
# Finds TCP ports from the kernel's table, without connecting to anybody's server.

# Succeeds if a process listens on the port, at any address.
port_is_taken() {
  local tables=(/proc/net/tcp*)
  grep -qE "^ *[0-9]+: [0-9A-F]+:$(printf %04X "$1") [0-9A-F:]+ 0A " "${tables[@]}"
}

# free_ports COUNT
# Prints the first of COUNT consecutive free ports. They lie below the range from which Linux
# numbers outgoing connections, so no client takes one before its server is up.
free_ports() {
  local attempt first port
  for ((attempt = 0; attempt < 100; attempt++)); do
    first=$((12000 + RANDOM % 20000))
    for ((port = first; port < first + $1; port++)); do
      if port_is_taken "$port"; then continue 2; fi
    done
    echo "$first"
    return
  done
  die "found no free TCP port"
}
