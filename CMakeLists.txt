cmake_minimum_required(VERSION 3.25)

if(SKBUILD)  # pip comes here without make, and perhaps without a compiler.
  set(purposes tools)
  if(NOT EXISTS "${Python_INCLUDE_DIR}/Python.h")
    list(APPEND purposes python)
  endif()
  execute_process(COMMAND ${CMAKE_CURRENT_LIST_DIR}/cmake/packages.sh ${purposes}
                  COMMAND_ERROR_IS_FATAL ANY)
endif()

project(libunet VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Trains and runs U-Nets on GPUs and CPUs, with no deep-learning runtime")

set(UNET_CUDA AUTO CACHE STRING "Build for GPUs: ON, OFF, or AUTO if the toolkit and cuDNN are found")
option(UNET_BUILD_TESTS "Build the tests and the GPU simulator" OFF)
option(UNET_IMAGE_LIBRARIES "Use libjpeg-turbo, libpng and libtiff where they are found" ON)
option(UNET_PYTHON "Build the Python package's extension, which needs nanobind" OFF)
option(UNET_MANYLINUX "Link for systems older than this one, as make wheel does" OFF)
option(UNET_WERROR "Treat warnings as errors" OFF)
set(UNET_SANITIZE "" CACHE STRING "Sanitizers for the host code, such as address,undefined")

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(GNUInstallDirs)
include(Compiler)
include(Cuda)
include(Dependencies)
include(Layers)

# The layers, lowest first. Each includes and links only those before it.
add_subdirectory(core)
add_subdirectory(kernels)
add_subdirectory(dist)
add_subdirectory(data)
add_subdirectory(nn)
add_subdirectory(tools)
include(Package)

if(UNET_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
