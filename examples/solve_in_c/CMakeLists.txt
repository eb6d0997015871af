# cmake -B build -DCMAKE_PREFIX_PATH=<the prefix of invert> && cmake --build build
cmake_minimum_required(VERSION 4.4)
project(solve_in_c LANGUAGES C)

find_package(invert REQUIRED)
add_executable(solve_in_c solve_in_c.c)
target_compile_features(solve_in_c PRIVATE c_std_23)
target_link_libraries(solve_in_c PRIVATE invert::c)
