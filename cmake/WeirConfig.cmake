# What find_package(Weir) gives: weir_add_job(), the library Weir::weir and the program Weir::cli.
include("${CMAKE_CURRENT_LIST_DIR}/WeirTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/WeirJobs.cmake")
