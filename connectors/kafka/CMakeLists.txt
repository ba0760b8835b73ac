add_subdirectory(client)
add_subdirectory(source)
add_subdirectory(sink)
add_subdirectory(table)
