# scripts/build creates this environment, and takes LibTorch's CUDA build instead where there is an NVIDIA GPU.
channels: [conda-forge, nodefaults]
dependencies:
  # The newest three that install together. A later LibTorch needs OpenCV 5's protobuf, and OpenCV 5 a later HDF5 than ITK's.
  - libtorch=2.10.*=cpu_mkl*
  - libopencv=4.13.*=headless*
  - libitk-devel=5.4.*
  - dcmtk=3.7.*
  - libxml2-devel # DCMTK's CMake targets need it
  - libcurl
  - openssl
  - mpich=5
  - eigen
  - cli11
  - spdlog
  - nlohmann_json
  - tomlplusplus
  - pugixml
  - indicators
  - gcc=16
  - gxx=16
  - cmake>=4.4
  - ninja
  # For the checks alone, which scripts/install leaves out:
  - gtest
  - gmock
  - clang-tools=22.*
  - clang-22 # clang-tidy needs its built-in headers
  - ruff
  - mypy
  - shellcheck
