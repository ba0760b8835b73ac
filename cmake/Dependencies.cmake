# Every third-party library, found the plain way: any prefix that holds them will do.
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)

find_package(aws-cpp-sdk-core CONFIG REQUIRED)
find_package(aws-cpp-sdk-s3 CONFIG REQUIRED)
find_package(Boost 1.88 CONFIG REQUIRED COMPONENTS fiber context)
find_package(CLI11 CONFIG REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(protobuf CONFIG REQUIRED)
find_package(gRPC CONFIG REQUIRED)
find_package(httplib CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(prometheus-cpp CONFIG REQUIRED)
find_package(RocksDB CONFIG REQUIRED)
find_package(simdjson CONFIG REQUIRED)
find_package(spdlog CONFIG REQUIRED)
find_package(yaml-cpp CONFIG REQUIRED)

# Older librdkafka releases advance the position on error events and miss log truncation.
pkg_check_modules(rdkafka REQUIRED IMPORTED_TARGET rdkafka>=2.13.2)
pkg_check_modules(crypto REQUIRED IMPORTED_TARGET libcrypto>=3)
pkg_check_modules(curl REQUIRED IMPORTED_TARGET libcurl>=7.85)
pkg_check_modules(openssl REQUIRED IMPORTED_TARGET openssl>=3)
pkg_check_modules(icu REQUIRED IMPORTED_TARGET icu-uc)
# Older PCRE2 releases cannot read Java's nested character classes.
pkg_check_modules(pcre2 REQUIRED IMPORTED_TARGET libpcre2-8>=10.45)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

if(WEIR_BUILD_TESTS)
  find_package(GTest CONFIG REQUIRED)
endif()
