# What building and testing Weft needs, from conda-forge: for any Linux, and without root.
# docs/building.md has the commands.
name: weft
channels:
  - conda-forge
  - nodefaults
dependencies:
  - binutils
  - cli11
  - cmake >=3.25
  - dlpack
  - doctest
  - eigen 3.*
  - gcc 14.*
  - git
  - gxx 14.*
  - libboost-devel
  - libexif
  - libllvm18
  - libprotobuf
  - libxml2-devel
  - llvmdev 19.*
  - ninja
  - numpy
  - onnx
  - opencl-headers
  - openmpi
  - pillow
  - pkgconf
  - pypng
  - python 3.12.*
  - tbb-devel
  - zlib
  - zstd
