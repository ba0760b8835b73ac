cmake_minimum_required(VERSION 3.16)
project(OrderListener LANGUAGES CXX)

# Weir's own build has the target already.
if(NOT TARGET Weir::listener)
  find_package(Weir REQUIRED)
endif()

add_executable(order-listener order_listener.cpp)
target_link_libraries(order-listener PRIVATE Weir::listener)
