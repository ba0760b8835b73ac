# The whole toolchain: compiler, libraries, linters, and the JDK that runs Kafka in tests.
# scripts/build installs it under the user's cache folder, keyed by this file's content.
name: weir
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Build
  - gxx_linux-64=14.4.0
  - sysroot_linux-64=2.34
  - cmake=4.4.4
  - ninja=1.13.2
  - pkg-config=0.29.2
  - ccache=4.14
  - mold=2.40.4
  # Libraries
  # libcurl, for schema registries, comes with librdkafka.
  - librdkafka=2.14.1
  - rocksdb=11.8.1
  - libprotobuf=7.35.1
  - libgrpc=1.83.1
  - libabseil=20260526.0
  - libboost-devel=1.91.0
  - prometheus-cpp=1.3.0
  - cpp-httplib=0.43.2
  - nlohmann_json=3.12.0
  - simdjson=4.6.11
  - cli11=2.7.2
  - spdlog=1.17.0
  - fmt=12.1.0
  - yaml-cpp=0.8.0
  - xxhash=0.8.3
  - pcre2=10.47
  - icu=78.3
  - openssl=3.6.5
  - tzdata=2026c
  - aws-sdk-cpp=1.11.833
  # Tests
  - gtest=1.17.0
  - gmock=1.17.0
  - openjdk=21.0.10
  - maven=3.9.16
  - prometheus=2.34.0
  # Linters
  - clang-tools=22.1.0
  - clang=22.1.5
  - shellcheck=0.11.0
