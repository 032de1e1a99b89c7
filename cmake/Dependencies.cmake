find_package(OpenMP REQUIRED COMPONENTS CXX)

# Header-only use throughout, so that a folder of headers is all that the cluster preset needs.
find_path(NODULEKIT_HEADERS CLI/CLI.hpp REQUIRED)
foreach(library CLI11::CLI11 nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus indicators::indicators)
  add_library(${library} INTERFACE IMPORTED)
  target_include_directories(${library} INTERFACE ${NODULEKIT_HEADERS})
endforeach()

add_library(spdlog_library INTERFACE IMPORTED)
target_compile_definitions(spdlog_library INTERFACE SPDLOG_USE_STD_FORMAT)

add_library(pugixml_library INTERFACE IMPORTED)
if(NODULEKIT_IMAGING)
  find_package(pugixml REQUIRED)
  target_link_libraries(pugixml_library INTERFACE pugixml::pugixml)
endif()

# LibTorch by its files. Its CMake package would demand a CUDA compiler, and this project has no CUDA source.
find_path(TORCH_HEADERS ATen/ATen.h HINTS ${NODULEKIT_TORCH_ROOT}/include REQUIRED)
find_library(TORCH_CPU torch_cpu HINTS ${NODULEKIT_TORCH_ROOT}/lib REQUIRED)
cmake_path(GET TORCH_CPU PARENT_PATH torch_folder)
add_library(torch_library INTERFACE IMPORTED)
target_include_directories(torch_library INTERFACE ${TORCH_HEADERS} ${TORCH_HEADERS}/torch/csrc/api/include)
target_link_libraries(torch_library INTERFACE ${TORCH_CPU} ${torch_folder}/libc10.so)
if(EXISTS ${torch_folder}/libtorch_cuda.so)
  # Nothing names a symbol of it: it registers its kernels when it is loaded.
  target_link_libraries(torch_library INTERFACE -Wl,--push-state,--no-as-needed ${torch_folder}/libtorch_cuda.so -Wl,--pop-state)
endif()

if(NODULEKIT_IMAGING)
  set(ITK_NO_IO_FACTORY_REGISTER_MANAGER ON)
  find_package(ITK 5.4 REQUIRED COMPONENTS ITKIOMeta ITKIONIFTI ITKIONRRD ITKNIFTI ITKGDCM)
  find_package(DCMTK REQUIRED CONFIG)
  find_package(OpenCV REQUIRED COMPONENTS core imgproc imgcodecs)
  add_library(imaging_libraries INTERFACE IMPORTED)
  target_include_directories(imaging_libraries INTERFACE ${ITK_INCLUDE_DIRS})
  target_link_libraries(imaging_libraries INTERFACE ${ITK_LIBRARIES} DCMTK::dcmdata DCMTK::dcmjpeg DCMTK::dcmjpls ${OpenCV_LIBS})
  add_link_options(-Wl,--as-needed)
endif()
