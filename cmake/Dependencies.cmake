find_package(OpenMP REQUIRED COMPONENTS CXX)

# Header-only use throughout, so that a folder of headers is all that the cluster preset needs.
find_path(NODULEKIT_HEADERS CLI/CLI.hpp REQUIRED)
foreach(library CLI11::CLI11 nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus indicators::indicators)
  add_library(${library} INTERFACE IMPORTED)
  target_include_directories(${library} INTERFACE ${NODULEKIT_HEADERS})
endforeach()

add_library(Eigen3::Eigen INTERFACE IMPORTED)
target_include_directories(Eigen3::Eigen INTERFACE ${NODULEKIT_HEADERS}/eigen3)
add_library(spdlog_library INTERFACE IMPORTED)
target_compile_definitions(spdlog_library INTERFACE SPDLOG_FMT_EXTERNAL FMT_HEADER_ONLY)

if(NODULEKIT_TORCH_FROM_PYTHON AND NOT NODULEKIT_TORCH_ROOT)
  execute_process(COMMAND python3 -c "import importlib.util as u; print(u.find_spec('torch').submodule_search_locations[0])"
    OUTPUT_VARIABLE NODULEKIT_TORCH_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  if(NOT NODULEKIT_TORCH_ROOT)
    message(FATAL_ERROR "python3 has no PyTorch: pip install 'torch>=2.10', or set NODULEKIT_TORCH_ROOT")
  endif()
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
  find_package(pugixml REQUIRED)
  find_package(DCMTK REQUIRED CONFIG)
  find_file(DICOM_DICTIONARY dicom.dic PATH_SUFFIXES share/dcmtk-${DCMTK_VERSION} REQUIRED)
  find_package(OpenCV REQUIRED COMPONENTS core imgproc imgcodecs)
  add_library(imaging_libraries INTERFACE IMPORTED)
  target_include_directories(imaging_libraries INTERFACE ${ITK_INCLUDE_DIRS})
  # DCMTK and GDCM each carry a JPEG-LS codec, with the same symbols and different signatures. We call DCMTK's alone, and
  # naming it here makes the loader find it first.
  target_link_libraries(imaging_libraries INTERFACE -Wl,--push-state,--no-as-needed,$<TARGET_FILE:DCMTK::dcmtkcharls>,--pop-state)
  target_link_libraries(imaging_libraries INTERFACE ${ITK_LIBRARIES} DCMTK::dcmdata DCMTK::dcmimgle DCMTK::dcmjpeg DCMTK::dcmjpls DCMTK::dcmseg DCMTK::dcmsr ${OpenCV_LIBS} pugixml::pugixml)
  add_link_options(-Wl,--as-needed)
endif()
