# scripts/build creates this environment, and takes LibTorch's CUDA build instead where there is an NVIDIA GPU.
channels: [conda-forge, nodefaults]
dependencies:
  - libtorch=2.10.*=cpu_mkl*
  - libitk-devel=5.4.*
  - dcmtk=3.7.*
  - libxml2-devel # DCMTK's CMake targets need it
  - libopencv=4.13.*=headless*
  - libcurl
  - openssl
  - mpich=4
  - eigen
  - cli11
  - spdlog
  - nlohmann_json
  - tomlplusplus
  - pugixml
  - indicators
  - gcc=14
  - gxx=14
  - cmake
  - ninja
  - mold
  # For the checks alone, which scripts/install leaves out:
  - gtest
  - gmock
  - clang-tools=22.*
  - clang-22 # clang-tidy needs its built-in headers
  - ruff
  - mypy
  - shellcheck
