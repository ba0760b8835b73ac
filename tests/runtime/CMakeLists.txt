add_subdirectory(data)
