# What libweir.so exports, and what `cmake --install` installs.
include(GNUInstallDirs)

set(weir_exports "${PROJECT_SOURCE_DIR}/cmake/exports.map")
set_target_properties(weir_shared PROPERTIES
  OUTPUT_NAME weir
  SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib"
  LINK_DEPENDS "${weir_exports}"
  INSTALL_RPATH_USE_LINK_PATH ON)
target_link_options(weir_shared PRIVATE "LINKER:--version-script=${weir_exports}")
set_target_properties(weir PROPERTIES
  INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}"
  INSTALL_RPATH_USE_LINK_PATH ON)

install(TARGETS weir weir_shared)
