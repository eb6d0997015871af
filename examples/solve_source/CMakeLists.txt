# cmake -B build -DCMAKE_PREFIX_PATH=<the prefix of invert> && cmake --build build
cmake_minimum_required(VERSION 4.4)
project(solve_source LANGUAGES CXX)

find_package(invert REQUIRED)
add_executable(solve_source solve_source.cpp)
target_link_libraries(solve_source PRIVATE invert::invert)
