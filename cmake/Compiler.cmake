# unet_options: the flags that every target is built with.

if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "Clang ${CMAKE_CXX_COMPILER_VERSION} lacks parts of C++20. Use Clang 16 or later, or GCC.")
endif()

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)  # There are none, and Clang's scanner is a package of its own.
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)  # The layers also go into shared libraries.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)  # A dependency may lie anywhere.

find_program(CCACHE ccache)
if(CCACHE AND PROJECT_IS_TOP_LEVEL)
  # Paths are hashed relative to the checkout, so a second clone finds the first one's objects.
  set(launcher ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1
               CCACHE_SLOPPINESS=pch_defines,time_macros CCACHE_INODECACHE=1 ${CCACHE})
  set(CMAKE_CXX_COMPILER_LAUNCHER ${launcher})
  set(CMAKE_CUDA_COMPILER_LAUNCHER ${launcher})
endif()

add_library(unet_options INTERFACE)
target_include_directories(unet_options INTERFACE ${PROJECT_SOURCE_DIR})

# Option structs are filled by name, and what is left out is meant to keep its default.
set(host_flags -Wall -Wextra -Wno-missing-field-initializers)
# Neither changes a value. They let square roots and selects become vector instructions.
list(APPEND host_flags -fno-math-errno -fno-trapping-math)
# Vectors wider than the baseline pass only between functions that are inlined.
list(APPEND host_flags -Wno-psabi)
# Nothing replaces the library's functions at run time, so they may be inlined.
list(APPEND host_flags -fno-semantic-interposition)
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  list(APPEND host_flags -O3 -DNDEBUG)  # Inside a project that names no build type.
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  list(APPEND host_flags "SHELL:-Xclang -fno-pch-timestamp")  # Or ccache never finds a unit again.
  list(APPEND host_flags -Wno-deprecated-declarations)  # libstdc++ 12's stable_sort sets it off.
endif()
if(UNET_WERROR)
  list(APPEND host_flags -Werror)
endif()
if(UNET_SANITIZE)
  list(APPEND host_flags -g1 -fsanitize=${UNET_SANITIZE} -fno-sanitize-recover=all)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    list(APPEND host_flags -Wno-maybe-uninitialized)  # Instrumented, <regex> sets it off falsely.
  endif()
  target_link_options(unet_options INTERFACE -fsanitize=${UNET_SANITIZE})
endif()
target_compile_options(unet_options INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:${host_flags}>")
