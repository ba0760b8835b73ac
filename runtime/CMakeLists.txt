add_subdirectory(data)
add_subdirectory(metrics)
add_subdirectory(graph)
add_subdirectory(table)
