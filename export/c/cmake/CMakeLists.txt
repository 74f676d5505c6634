# cmake -S . -B build -DBUNDLE=/path/to/bundle && cmake --build build
cmake_minimum_required(VERSION 3.13)
project(activities C)

set(BUNDLE "" CACHE PATH "A folder that `edge-mtmvis export --format c` wrote")

add_library(model STATIC "${BUNDLE}/model.c")
target_include_directories(model PUBLIC "${BUNDLE}")
target_compile_features(model PUBLIC c_std_99)
if(NOT MSVC)
  target_compile_options(model PRIVATE -O2 -fno-math-errno)
  target_link_libraries(model PUBLIC m)
endif()

add_executable(activities main.c)
target_link_libraries(activities PRIVATE model)
