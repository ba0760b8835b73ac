# shellcheck shell=bash
# Prepares the Java peers. Each is a folder of tests/peers with a pom.xml that names its jars, and
# any number of Java sources. Source toolchain.sh and call use_toolchain first.

# Flags for a JVM that should start quickly and stay small, rather than run fast.
# shellcheck disable=SC2034  # for the scripts that source this file
QUICK_JVM=(-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData -Xms96m -Xmx512m)

# Prints the settings file of the machine's own Maven, if it has one.
system_maven_settings() {
  local mvn settings
  while IFS= read -r mvn; do
    settings=$(realpath "$mvn")
    settings=${settings%/bin/*}/conf/settings.xml
    if [[ $mvn != "$WEIR_TOOLCHAIN"/* && -r $settings ]]; then echo "$settings" && return; fi
  done < <(type -aP mvn)
}

# Runs the toolchain's Maven with the machine's mirrors, proxies and certificate authorities.
# It reads the user's ~/.m2/settings.xml without being told.
maven() {
  local store trust='' settings flags=(--batch-mode --quiet --strict-checksums)
  for store in /etc/ssl/certs/java/cacerts /etc/pki/java/cacerts; do
    if [[ -r $store ]]; then trust=-Djavax.net.ssl.trustStore=$store; fi
  done
  settings=$(system_maven_settings)
  if [[ -n $settings ]]; then flags+=(--global-settings "$settings"); fi
  MAVEN_OPTS="-XX:TieredStopAtLevel=1 $trust ${MAVEN_OPTS:-}" \
    mvn "${flags[@]}" "-Dmaven.repo.local=$WEIR_CACHE/maven" "$@"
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

# fetch_registry VERSION DIR
fetch_registry() {
  say "Downloading Apicurio Registry with Maven, once (100 MB)"
  mkdir -p "$2"
  (cd "$2" && maven org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy \
    "-Dartifact=io.apicurio:apicurio-registry-app:$1:tar.gz:all" "-DoutputDirectory=$2") ||
    die "Maven could not download Apicurio Registry $1"
  tar -xzf "$2"/*.tar.gz -C "$2"
  rm "$2"/*.tar.gz
}

# Prints the path of a real schema registry, for `java -jar`, and downloads it if it is missing.
registry_jar() {
  local version=2.3.1.Final dir
  dir=$WEIR_CACHE/java/registry-$version
  install_once "$dir" fetch_registry "$version" "$dir"
  echo "$dir/apicurio-registry-app-$version-runner.jar"
}

# use_kafka_client CLASS JVM_FLAG...
# Sets CLIENT to a command that runs this class of tests/peers/kafka against the broker in KAFKA.
use_kafka_client() {
  local classpath
  classpath=$(peer_classpath kafka)
  # shellcheck disable=SC2034  # for the scripts that source this file
  CLIENT=(java "${@:2}" -Djava.net.preferIPv4Stack=true -cp "$classpath" "$1" "$KAFKA")
}
