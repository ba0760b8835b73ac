include(GoogleTest)

add_subdirectory(base)
add_subdirectory(state)
add_subdirectory(runtime)
add_subdirectory(connectors)
add_subdirectory(sql)
add_subdirectory(scripts)
add_subdirectory(e2e)
