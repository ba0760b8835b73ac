# shellcheck shell=bash
# Prepares the Java peers. Each is a folder of tests/peers with a pom.xml that names its jars, and
# any number of Java sources. Source toolchain.sh and call use_toolchain first.

# Flags for a JVM that should start quickly and stay small, rather than run fast.
# shellcheck disable=SC2034  # for the scripts that source this file
QUICK_JVM=(-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData -Xms96m -Xmx512m)

# Runs Maven with the system's certificate authorities, which the toolchain's JDK does not know
# and a company's proxy needs.
maven() {
  local store trust=
  for store in /etc/ssl/certs/java/cacerts /etc/pki/java/cacerts; do
    if [[ -r $store ]]; then trust=-Djavax.net.ssl.trustStore=$store; fi
  done
  MAVEN_OPTS="-XX:TieredStopAtLevel=1 $trust ${MAVEN_OPTS:-}" \
    mvn --batch-mode --quiet --strict-checksums "-Dmaven.repo.local=$WEIR_CACHE/maven" "$@"
}

# fetch_jars PEER DIR
fetch_jars() {
  say "Downloading the jars of $1 with Maven, once (up to 200 MB)"
  maven --file "$WEIR_ROOT/tests/peers/$1/pom.xml" "-DoutputDirectory=$2" \
    org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies ||
    die "Maven could not download the jars named in tests/peers/$1/pom.xml"
}

# Prints a class path with the peer's jars, and downloads them if they are missing.
peer_jars() {
  local dir
  dir=$WEIR_CACHE/java/$1-jars-$(digest <"$WEIR_ROOT/tests/peers/$1/pom.xml")
  install_once "$dir" fetch_jars "$1" "$dir"
  echo "$dir/*"
}

# Prints a class path with the peer's jars and its sources, and compiles those if they changed.
peer_classpath() {
  local jars dir sources=("$WEIR_ROOT/tests/peers/$1"/*.java)
  jars=$(peer_jars "$1")
  dir=$WEIR_CACHE/java/$1-classes-$(cat "$WEIR_ROOT/tests/peers/$1/pom.xml" "${sources[@]}" | digest)
  install_once "$dir" javac -J-XX:TieredStopAtLevel=1 -proc:none -cp "$jars" -d "$dir" "${sources[@]}"
  echo "$dir:$jars"
}
