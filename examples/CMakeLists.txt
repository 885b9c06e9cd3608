# A project of its own: cmake -S examples -B out, with libunet installed; or with
# -DUNET_GIT=URL to fetch and build that too.
cmake_minimum_required(VERSION 3.25)
project(unet_examples LANGUAGES C CXX)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

if(UNET_GIT)
  include(FetchContent)
  FetchContent_Declare(unet GIT_REPOSITORY ${UNET_GIT} GIT_TAG origin/HEAD)
  FetchContent_MakeAvailable(unet)
elseif(NOT TARGET unet::c)
  find_package(unet REQUIRED)
endif()

add_executable(infer infer.c)
target_link_libraries(infer PRIVATE unet::c)

add_executable(own_network own_network.cpp)
target_link_libraries(own_network PRIVATE unet::cpp)

add_executable(own_loop own_loop.cpp)
target_link_libraries(own_loop PRIVATE unet::cpp)

if(PROJECT_IS_TOP_LEVEL)  # libunet's own build has it already.
  add_subdirectory(language_model language_model_objects)
endif()

add_executable(network_traits network_traits.cpp)
target_link_libraries(network_traits PRIVATE unet::cpp)

get_target_property(has_cuda unet::cpp UNET_HAS_CUDA)
if(has_cuda)
  enable_language(CUDA)  # A target takes its GPU architectures from this, when it is added.
endif()
add_executable(new_op new_op/main.cpp new_op/swish.cpp)
target_link_libraries(new_op PRIVATE unet::cpp)
if(has_cuda)
  target_sources(new_op PRIVATE new_op/swish.cu)
  set_target_properties(new_op PROPERTIES CUDA_RUNTIME_LIBRARY Static)
endif()
