# What the shared libraries export, and what `cmake --install` installs.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
include(cmake/WeirJobs.cmake)

set(weir_exports "${PROJECT_SOURCE_DIR}/cmake/exports.map")
set_target_properties(weir_shared PROPERTIES
  OUTPUT_NAME weir
  EXPORT_NAME weir
  SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib"
  LINK_DEPENDS "${weir_exports}"
  INSTALL_RPATH_USE_LINK_PATH ON)
target_link_options(weir_shared PRIVATE "LINKER:--version-script=${weir_exports}"
                    "LINKER:--undefined=weir_create_harness")
target_include_directories(weir_shared INTERFACE
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
  "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
target_compile_features(weir_shared INTERFACE cxx_std_20)
add_library(Weir::weir ALIAS weir_shared)
add_executable(Weir::cli ALIAS weir)

set(weir_listener_exports "${PROJECT_SOURCE_DIR}/cmake/listener_exports.map")
set_target_properties(weir_listener_shared PROPERTIES
  OUTPUT_NAME weir-listener
  EXPORT_NAME listener
  SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib"
  LINK_DEPENDS "${weir_listener_exports}"
  INSTALL_RPATH_USE_LINK_PATH ON)
target_link_options(weir_listener_shared PRIVATE "LINKER:--version-script=${weir_listener_exports}")
target_include_directories(weir_listener_shared INTERFACE
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
  "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
target_compile_features(weir_listener_shared INTERFACE cxx_std_20)
add_library(Weir::listener ALIAS weir_listener_shared)

set_target_properties(weir PROPERTIES
  EXPORT_NAME cli
  INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}"
  INSTALL_RPATH_USE_LINK_PATH ON)

set(weir_package "${CMAKE_INSTALL_LIBDIR}/cmake/Weir")
find_library(WEIR_CXX_RUNTIME libstdc++.so.6)
configure_file(cmake/WeirConfig.cmake.in WeirConfig.cmake @ONLY)
# A later release takes every job that an earlier one does.
write_basic_package_version_file(WeirConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(TARGETS weir weir_shared weir_listener_shared EXPORT WeirTargets)
install(DIRECTORY include/weir TYPE INCLUDE)
install(FILES cli/completions/weir.bash RENAME weir
        DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions")
install(FILES cli/completions/_weir DESTINATION "${CMAKE_INSTALL_DATADIR}/zsh/site-functions")
install(FILES cli/completions/weir.fish DESTINATION "${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d")
# Side by side, as in the checkout, so that the manual's links to them hold.
install(DIRECTORY deploy docs examples DESTINATION "${CMAKE_INSTALL_DATADIR}/weir")
install(FILES LICENSE README.md DESTINATION "${CMAKE_INSTALL_DATADIR}/weir")
install(EXPORT WeirTargets NAMESPACE Weir:: DESTINATION "${weir_package}")
install(FILES cmake/WeirJobs.cmake "${PROJECT_BINARY_DIR}/WeirConfig.cmake"
              "${PROJECT_BINARY_DIR}/WeirConfigVersion.cmake"
        DESTINATION "${weir_package}")
