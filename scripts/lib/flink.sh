# shellcheck shell=bash
# Apache Flink in one process. Source toolchain.sh and java.sh, and call use_toolchain first.

# use_flink JVM_FLAG...
# Fetches Flink if it is missing, and sets FLINK to a command that takes the arguments of
# scripts/flink.
use_flink() {
  local classpath package
  classpath=$(peer_classpath flink)
  FLINK=(java "$@" -Dorg.slf4j.simpleLogger.defaultLogLevel="${WEIR_FLINK_LOG:-error}"
    -Dstdout.encoding=UTF-8 -Djava.net.preferIPv4Stack=true)
  # Flink's serializers reach into the JDK's classes.
  for package in lang net io nio text time util util.concurrent util.concurrent.atomic; do
    FLINK+=("--add-opens=java.base/java.$package=ALL-UNNAMED")
  done
  FLINK+=(-cp "$classpath" RunSql)
}
