# Defines unet::c and unet::cpp. Only the second needs fmt.
if(CMAKE_CXX_COMPILER_LOADED)
  find_package(fmt 8 QUIET)
endif()
include(${CMAKE_CURRENT_LIST_DIR}/unet-targets.cmake)
