weir_library(weir_http UNOPTIMISED SOURCES http.cpp PUBLIC weir_address PRIVATE PkgConfig::openssl)
# Its own CMake target would bring compression too, which lets a small request grow without bound.
target_include_directories(weir_http SYSTEM PRIVATE $<TARGET_PROPERTY:httplib::httplib,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_definitions(weir_http PRIVATE CPPHTTPLIB_OPENSSL_SUPPORT)

set(page_files "")
foreach(name index.html page.css icon.svg main.js api.js dom.js graph.js job.js lag.js)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "page/${name}")
  file(READ "page/${name}" content)
  string(APPEND page_files "{\"${name}\", R\"page(${content})page\"},\n")
endforeach()
file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/generated/runtime/web/page_files.inc"
     CONTENT "@page_files@" @ONLY)

weir_library(weir_web UNOPTIMISED
  SOURCES
    front_door.cpp
    health.cpp
    page.cpp
    rest_api.cpp
    views.cpp
  PUBLIC weir_http weir_jobmanager
  PRIVATE weir_release nlohmann_json::nlohmann_json)

weir_library(weir_metrics_server
  SOURCES metrics_server.cpp
  PUBLIC weir_metrics weir_web
  PRIVATE prometheus-cpp::core)
