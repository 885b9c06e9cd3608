# How the layers are declared, and what keeps their build short.

# Parsing the standard library and fmt takes longer than compiling most of our files does.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/precompiled.cpp CONTENT "")
add_library(unet_precompiled OBJECT ${PROJECT_BINARY_DIR}/precompiled.cpp)
target_link_libraries(unet_precompiled PRIVATE unet_options fmt::fmt Threads::Threads)
target_precompile_headers(unet_precompiled PRIVATE ${CMAKE_CURRENT_LIST_DIR}/precompiled.h)

function(unet_precompile target)
  target_precompile_headers(${target} REUSE_FROM unet_precompiled)
endfunction()

# Cold files handle options, paths, plans and reports, and loop over no pixels or weights. In a
# release build they get -O1, which halves their time.
function(unet_cold)
  set_property(SOURCE ${ARGN} APPEND PROPERTY COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-O1>)
endfunction()

# A layer of the library: unet_layer(NAME [SOURCES ...] [COLD ...] [PUBLIC ...] [PRIVATE ...]).
function(unet_layer name)
  cmake_parse_arguments(ARG "" "" "SOURCES;COLD;PUBLIC;PRIVATE" ${ARGN})
  add_library(${name} STATIC ${ARG_SOURCES} ${ARG_COLD})
  target_link_libraries(${name} PUBLIC unet_options ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
  unet_precompile(${name})
  unet_cold(${ARG_COLD})
endfunction()

# Adds `count` generated files to a target, which between them include the sources, each after
# `preamble`. A .cu file has a few lines, and reads 150,000 of headers that nvcc cannot precompile.
function(unet_add_merged target count extension preamble)
  set(index 0)
  foreach(source IN LISTS ARGN)
    cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(APPEND includes_${index} "#include \"${source}\"\n")
    math(EXPR index "(${index} + 1) % ${count}")
  endforeach()
  math(EXPR last "${count} - 1")
  foreach(index RANGE ${last})
    set(unit ${CMAKE_CURRENT_BINARY_DIR}/${target}_${index}.${extension})
    file(CONFIGURE OUTPUT ${unit} CONTENT "${preamble}${includes_${index}}")
    target_sources(${target} PRIVATE ${unit})
  endforeach()
endfunction()
