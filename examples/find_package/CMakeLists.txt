cmake_minimum_required(VERSION 4.4)
project(find_nodules CXX)

find_package(nodulekit 0.1 REQUIRED)
add_executable(find_nodules find_nodules.cpp)
target_link_libraries(find_nodules PRIVATE nodulekit::nodulekit)
