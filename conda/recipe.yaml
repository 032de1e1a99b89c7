# rattler-build build --recipe conda --channel conda-forge --output-dir build/conda
package:
  name: nodulekit
  version: 0.1.0

source:
  path: ..

build:
  script:
    - cmake -G Ninja -S . -B built $CMAKE_ARGS -DCMAKE_BUILD_TYPE=Release -DCMAKE_PREFIX_PATH="$PREFIX" -DNODULEKIT_TESTS=OFF
    - cmake --build built --parallel "$CPU_COUNT"
    - cmake --install built --prefix "$PREFIX" --strip

requirements:
  build:
    - ${{ compiler("c") }}
    - ${{ compiler("cxx") }}
    - ${{ stdlib("c") }}
    - cmake >=4.4
    - ninja
  host:
    - libtorch 2.10.* ${{ torch_build }}*
    - libitk-devel 5.4.*
    - dcmtk 3.7.*
    - libxml2-devel
    - libopencv 4.13.* headless*
    - llvm-openmp
    - libcurl
    - openssl
    - mpich 5.*
    - eigen
    - cli11
    - spdlog
    - nlohmann_json
    - tomlplusplus
    - pugixml
    - indicators
  run:
    - libtorch 2.10.* ${{ torch_build }}*
    - libopencv 4.13.* headless*
  ignore_run_exports:
    from_package: [libxml2-devel, eigen, spdlog, tomlplusplus] # Only their headers are used.

tests:
  - script:
      - nodulekit phantom --out scans
      - nodulekit detect scans --out results | grep solid
      - nodulekit train --config moments --data scans --out model

about:
  summary: Finds and measures lung nodules in chest CT. For research; not a medical device.
  license: Apache-2.0
  license_file: LICENSE
