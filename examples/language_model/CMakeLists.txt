# A project of its own: cmake -S examples/language_model -B out, with libunet and CLI11 installed.
cmake_minimum_required(VERSION 3.25)
project(language_model LANGUAGES CXX)

if(NOT TARGET unet::cpp)
  find_package(unet REQUIRED)
endif()
find_package(CLI11 2.1 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(language_model ${sources})
target_link_libraries(language_model PRIVATE unet::cpp CLI11::CLI11)
