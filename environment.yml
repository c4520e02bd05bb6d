# GNU Radio 3.10.12 with NumPy 2. Activate it, and ./run uses it.
name: specsense
channels:
  - conda-forge
dependencies:
  - gnuradio=3.10.12
  - numpy>=2
  - pybind11
  - pytorch-cpu>=2.9 # For training only; use pytorch-gpu for CUDA
  - cmake
  - cxx-compiler
  - libboost-devel
  - ninja
  - pip
  - pkg-config
