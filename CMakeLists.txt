cmake_minimum_required(VERSION 3.25)
project(nodulekit VERSION 0.1.0 LANGUAGES C CXX)

option(NODULEKIT_IMAGING "Read DICOM and image files, and draw pictures (ITK, DCMTK, OpenCV)" ON)
option(NODULEKIT_TORCH_FROM_PYTHON "Use the LibTorch inside python3's PyTorch" OFF)
option(NODULEKIT_TESTS "Build the tests" ON)
option(NODULEKIT_WERROR "Treat compiler warnings as errors" OFF)

option(NODULEKIT_LINT "Configure for clang-tidy: every file by itself, without precompiled headers" OFF)

set(CMAKE_DISABLE_PRECOMPILE_HEADERS ${NODULEKIT_LINT})
if(NODULEKIT_LINT)
  set(unity OFF)
else()
  set(unity ON)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

include(cmake/Dependencies.cmake)
include(cmake/Modules.cmake)

# libnodulekit: everything that needs no LibTorch. A module may include only the modules that it USES.
add_library(nodulekit SHARED)
nodulekit_module(base LINKS spdlog_library nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus indicators::indicators OpenMP::OpenMP_CXX)
nodulekit_module(geometry USES base)
nodulekit_module(data USES geometry)
nodulekit_module(lungs USES data)
nodulekit_module(eval USES data)
nodulekit_module(sampling USES data)
nodulekit_module(detect USES sampling LINKS ${CMAKE_DL_LIBS})
nodulekit_module(training USES detect eval)
if(NODULEKIT_IMAGING)
  nodulekit_module(imaging USES data LINKS imaging_libraries)
else()
  nodulekit_module(imaging USES data FOLDER imaging/absent)
endif()
nodulekit_module(pipeline USES lungs eval detect imaging)

# libnodulekit_methods: loaded only when a command needs a method.
add_library(nodulekit_methods SHARED)
nodulekit_module(nn USES training TORCH)
nodulekit_module(methods/scout USES nn TORCH)

target_link_libraries(nodulekit_methods PUBLIC nodulekit PRIVATE torch_library)
target_compile_definitions(module_detect PRIVATE NODULEKIT_METHODS_LIBRARY="$<TARGET_FILE_NAME:nodulekit_methods>")
target_include_directories(nodulekit PUBLIC include)
set_target_properties(nodulekit PROPERTIES BUILD_RPATH "$ORIGIN")

file(GLOB tool_sources CONFIGURE_DEPENDS tools/*.cpp)
add_executable(nodulekit_program ${tool_sources})
set_target_properties(nodulekit_program PROPERTIES OUTPUT_NAME nodulekit UNITY_BUILD ${unity})
target_link_libraries(nodulekit_program PRIVATE nodulekit project_options CLI11::CLI11)
target_compile_definitions(nodulekit_program PRIVATE NODULEKIT_VERSION="${PROJECT_VERSION}")
target_compile_options(nodulekit_program PRIVATE -O1) # Parsing options is not where the time goes; compiling it is.
add_dependencies(nodulekit_program nodulekit_methods)

# The bundled model lies where an installed one would.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/data ${PROJECT_BINARY_DIR}/share/nodulekit SYMBOLIC)

if(NODULEKIT_IMAGING)
  add_executable(read_and_resample tools/benchmarks/read_and_resample.cpp)
  target_link_libraries(read_and_resample PRIVATE nodulekit project_options)
endif()

if(NODULEKIT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
