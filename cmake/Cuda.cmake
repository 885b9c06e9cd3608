# Sets UNET_HAS_CUDA. With CUDA, it also defines unet_cuda_headers, and sets UNET_HAS_NCCL and
# UNET_NVIDIA_FOLDERS, where the libraries lie that programs load when they need them.

set(UNET_HAS_CUDA OFF)
set(missing "UNET_CUDA is OFF")

if(NOT UNET_CUDA STREQUAL "OFF")
  find_package(CUDAToolkit 12 QUIET)
  if(NOT CUDAToolkit_FOUND)
    set(missing "no CUDA toolkit of version 12 or later was found (set CUDAToolkit_ROOT)")
  else()
    find_path(CUDNN_INCLUDE_DIR cudnn_graph.h HINTS ${CUDNN_ROOT} ${CUDAToolkit_INCLUDE_DIRS}
              PATH_SUFFIXES include)
    find_library(CUDNN_LIBRARY NAMES cudnn libcudnn.so.9
                 HINTS ${CUDNN_ROOT} ${CUDAToolkit_LIBRARY_DIR} PATH_SUFFIXES lib lib64)
    if(CUDNN_INCLUDE_DIR AND CUDNN_LIBRARY)
      set(UNET_HAS_CUDA ON)
    else()
      set(missing "cuDNN 9 was not found (set CUDNN_ROOT)")
    endif()
  endif()
endif()

target_compile_definitions(unet_options INTERFACE UNET_HAS_CUDA=$<IF:$<BOOL:${UNET_HAS_CUDA}>,true,false>)

if(NOT UNET_HAS_CUDA)
  if(UNET_CUDA STREQUAL "ON")
    message(FATAL_ERROR "UNET_CUDA is ON, but ${missing}")
  endif()
  message(NOTICE "libunet: building for the CPU only, because ${missing}")
  return()
endif()

if(NOT CMAKE_CUDA_ARCHITECTURES)
  # This machine's GPUs. With none, Ampere's code and its PTX, which every later card can run.
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                  OUTPUT_VARIABLE found RESULT_VARIABLE status ERROR_QUIET)
  string(REGEX MATCHALL "[0-9]+\\.[0-9]" found "${found}")
  if(NOT status EQUAL 0 OR NOT found)
    set(found 8.0)
  endif()
  string(REPLACE "." "" found "${found}")
  list(REMOVE_DUPLICATES found)
  set(CMAKE_CUDA_ARCHITECTURES "${found}" CACHE STRING "GPU architectures" FORCE)
endif()

if(NOT CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
endif()
enable_language(CUDA)
message(STATUS "libunet: CUDA ${CUDAToolkit_VERSION} for ${CMAKE_CUDA_ARCHITECTURES}")
# Each program picks its runtime itself: NVIDIA's, or the simulator's.
set(CMAKE_CUDA_RUNTIME_LIBRARY None)

# CMake 3.25 drops CUDA_STANDARD 20 without a word. Views and shapes are constexpr, not __device__.
set(device_flags -std=c++20 --expt-relaxed-constexpr 
                 -Xcompiler=-Wall,-Wextra,-Wno-unknown-pragmas)
list(APPEND device_flags -Xfatbin=-compress-all)  # Five architectures are 6 MB a program without.
if(UNET_WERROR)
  list(APPEND device_flags -Werror=all-warnings)
endif()
target_compile_options(unet_options INTERFACE "$<$<COMPILE_LANGUAGE:CUDA>:${device_flags}>")

add_library(unet_cuda_headers INTERFACE)
target_include_directories(unet_cuda_headers SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS}
                           ${CUDNN_INCLUDE_DIR})

cmake_path(GET CUDNN_LIBRARY PARENT_PATH folder)
set(UNET_NVIDIA_FOLDERS ${folder} ${CUDAToolkit_LIBRARY_DIR})

find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${NCCL_ROOT} ${CUDAToolkit_INCLUDE_DIRS} PATH_SUFFIXES include)
find_library(NCCL_LIBRARY NAMES nccl libnccl.so.2 HINTS ${NCCL_ROOT} ${CUDAToolkit_LIBRARY_DIR}
             PATH_SUFFIXES lib lib64)
if(NCCL_INCLUDE_DIR AND NCCL_LIBRARY)
  set(UNET_HAS_NCCL ON)
  target_include_directories(unet_cuda_headers SYSTEM INTERFACE ${NCCL_INCLUDE_DIR})
  cmake_path(GET NCCL_LIBRARY PARENT_PATH folder)
  list(APPEND UNET_NVIDIA_FOLDERS ${folder})
else()
  message(NOTICE "libunet: building for one GPU a run, because NCCL was not found (set NCCL_ROOT)")
endif()
list(REMOVE_DUPLICATES UNET_NVIDIA_FOLDERS)
