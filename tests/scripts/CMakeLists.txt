# Each function of a script whose name starts with "test_" is one test.
function(weir_shell_test suite script)
  set(path "${CMAKE_CURRENT_SOURCE_DIR}/${script}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${path}")
  file(STRINGS "${path}" lines REGEX "^test_[a-z0-9_]+\\(\\) {$")
  foreach(line IN LISTS lines)
    string(REGEX REPLACE "^test_([a-z0-9_]+).*" "\\1" name "${line}")
    add_test(NAME ${suite}.${name} COMMAND bash "${path}" ${name})
    set_tests_properties(${suite}.${name} PROPERTIES LABELS scripts TIMEOUT 300)
  endforeach()
endfunction()

weir_shell_test(Toolchain toolchain_test.sh)
weir_shell_test(Usage usage_test.sh)
