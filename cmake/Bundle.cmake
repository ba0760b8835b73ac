# Makes an installed Weir stand alone: copies in the libraries that it loads from a conda prefix,
# with their licences, and points everything at its own folder.
#
#   cmake -DPACKAGE=DIR -DTOOLCHAIN=DIR -DCMAKE_OBJDUMP=PROGRAM -P Bundle.cmake
cmake_minimum_required(VERSION 3.29...4.4)

file(GLOB own "${PACKAGE}/lib/*.so.1")
# The C library is the host's.
file(GET_RUNTIME_DEPENDENCIES
  LIBRARIES ${own}
  DIRECTORIES "${TOOLCHAIN}/lib"
  PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|resolv|util)\\.so"
  RESOLVED_DEPENDENCIES_VAR needed)

set(originals "")
foreach(library IN LISTS needed)
  cmake_path(NORMAL_PATH library)
  cmake_path(IS_PREFIX TOOLCHAIN "${library}" is_ours)
  if(NOT is_ours)
    message(FATAL_ERROR "${library} is needed, and is not in the toolchain")
  endif()
  file(RELATIVE_PATH name "${TOOLCHAIN}" "${library}")
  file(REAL_PATH "${library}" original)
  cmake_path(GET name PARENT_PATH folder)
  file(MAKE_DIRECTORY "${PACKAGE}/${folder}")
  file(COPY_FILE "${original}" "${PACKAGE}/${name}")
  file(RELATIVE_PATH original "${TOOLCHAIN}" "${original}")
  list(APPEND originals "${original}")
endforeach()

function(replace_search_path file new)
  file(READ_ELF "${file}" RPATH rpath RUNPATH runpath)
  string(REPLACE ";" ":" old "${rpath}${runpath}")
  file(RPATH_CHANGE FILE "${file}" OLD_RPATH "${old}" NEW_RPATH "${new}")
endfunction()

# conda-forge's libraries already look beside themselves.
foreach(library IN LISTS own)
  replace_search_path("${library}" "$ORIGIN")
endforeach()
replace_search_path("${PACKAGE}/bin/weir" "$ORIGIN/../lib")

# These are only headers.
set(also cli11 cpp-httplib libboost-headers nlohmann_json)
set(licences "${PACKAGE}/share/weir/licenses")
set(index "Third-party software in this package, as built by conda-forge. Each has a folder here.\n\n")
file(GLOB records "${TOOLCHAIN}/conda-meta/*.json")
foreach(path IN LISTS records)
  file(READ "${path}" record)
  string(REGEX REPLACE ".*/(.+)-[^-]+-[^-]+$" "\\1" name "${path}")
  set(is_shipped FALSE)
  foreach(original IN LISTS originals)
    string(FIND "${record}" "\"${original}\"" at)
    if(NOT at EQUAL -1)
      set(is_shipped TRUE)
    endif()
  endforeach()
  if(NOT is_shipped AND NOT name IN_LIST also)
    continue()
  endif()
  string(JSON version GET "${record}" version)
  string(JSON licence GET "${record}" license)
  string(JSON unpacked GET "${record}" extracted_package_dir)
  file(GLOB texts "${unpacked}/info/licenses/*")
  if(licence MATCHES "^GPL-3.* WITH GCC-exception")
    # GCC's libraries come with the exception alone, and the linker with the licence itself.
    file(GLOB linker "${TOOLCHAIN}/conda-meta/ld_impl_*.json")
    file(READ "${linker}" record)
    string(JSON unpacked GET "${record}" extracted_package_dir)
    set(texts "${unpacked}/info/licenses/COPYING3" "${TOOLCHAIN}/share/licenses/gcc/RUNTIME.LIBRARY.EXCEPTION")
  elseif(NOT texts)
    message(FATAL_ERROR "${unpacked} has no licence text")
  endif()
  file(COPY ${texts} DESTINATION "${licences}/${name}")
  string(APPEND index "${name} ${version}: ${licence}\n")
endforeach()
file(WRITE "${licences}/README" "${index}")
