# libnodulekit_kernels. On x86 it is built twice, and glibc's loader takes the widest build that the CPU can run.
file(GLOB kernel_sources CONFIGURE_DEPENDS src/kernels/*.cpp)
nodulekit_layer(kernels "${kernel_sources}" base)

function(nodulekit_kernels target folder)
  add_library(${target} SHARED ${kernel_sources})
  target_link_libraries(${target} PRIVATE nodulekit project_options)
  target_compile_options(${target} PRIVATE -ffp-contract=fast ${ARGN})
  # Hidden inline functions keep its instructions from reaching code that must run on any CPU.
  set_target_properties(${target} PROPERTIES OUTPUT_NAME nodulekit_kernels VISIBILITY_INLINES_HIDDEN ON
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  install(TARGETS ${target} LIBRARY DESTINATION ${folder})
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  nodulekit_kernels(nodulekit_kernels lib -mavx2 -mfma)
  nodulekit_kernels(nodulekit_wide_kernels lib/glibc-hwcaps/x86-64-v4 -march=x86-64-v4)
  add_dependencies(nodulekit_kernels nodulekit_wide_kernels)
  set_target_properties(nodulekit_kernels PROPERTIES EXPORT_COMPILE_COMMANDS OFF) # The lint reads them once.
else()
  nodulekit_kernels(nodulekit_kernels lib)
endif()
