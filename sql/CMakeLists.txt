add_subdirectory(parser)
