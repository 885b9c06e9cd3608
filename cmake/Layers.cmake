# How the layers are declared, and what keeps their build short.

# Parsing the standard library and fmt takes longer than compiling most of our files does.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/precompiled.cpp CONTENT "")
add_library(unet_precompiled OBJECT ${PROJECT_BINARY_DIR}/precompiled.cpp)
target_link_libraries(unet_precompiled PRIVATE unet_options fmt::fmt Threads::Threads)
target_precompile_headers(unet_precompiled PRIVATE ${CMAKE_CURRENT_LIST_DIR}/precompiled.h)

function(unet_precompile target)
  target_precompile_headers(${target} REUSE_FROM unet_precompiled)
endfunction()

# Adds a generated file to a target, which includes the sources after `preamble`. Sets `unit` to it.
function(unet_add_unit target name preamble)
  set(text "${preamble}")
  foreach(source IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(APPEND text "#include \"${source}\"\n")
  endforeach()
  set(unit ${CMAKE_CURRENT_BINARY_DIR}/merged/${target}_${name})
  file(CONFIGURE OUTPUT ${unit} CONTENT "${text}")
  target_sources(${target} PRIVATE ${unit})
  set(unit ${unit} PARENT_SCOPE)
endfunction()

# Deals .cu files out over `count` units. Each has a few lines, and reads 150,000 of headers that
# nvcc cannot precompile.
function(unet_add_merged target count extension preamble)
  set(index 0)
  foreach(source IN LISTS ARGN)
    list(APPEND sources_${index} ${source})
    math(EXPR index "(${index} + 1) % ${count}")
  endforeach()
  math(EXPR last "${count} - 1")
  foreach(index RANGE ${last})
    unet_add_unit(${target} ${index}.${extension} "${preamble}" ${sources_${index}})
  endforeach()
endfunction()

# Cold files handle options, paths, plans and reports, and loop over no pixels or weights. A folder's
# are one unit, so they share their templates, and their private names must differ. It gets -O1.
function(unet_add_cold target)
  foreach(source IN LISTS ARGN)
    cmake_path(GET source PARENT_PATH folder)
    string(MAKE_C_IDENTIFIER "cold_${folder}" group)
    list(APPEND groups ${group})
    list(APPEND ${group} ${source})
  endforeach()
  list(REMOVE_DUPLICATES groups)
  foreach(group IN LISTS groups)
    unet_add_unit(${target} ${group}.cpp "" ${${group}})
    set_property(SOURCE ${unit} PROPERTY COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-O1>
                 $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
    if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")  # It refuses a header compiled at another level.
      set_property(SOURCE ${unit} PROPERTY SKIP_PRECOMPILE_HEADERS ON)
    endif()
  endforeach()
endfunction()

# A layer of the library: unet_layer(NAME [SOURCES ...] [COLD ...] [PUBLIC ...] [PRIVATE ...]).
function(unet_layer name)
  cmake_parse_arguments(ARG "" "" "SOURCES;COLD;PUBLIC;PRIVATE" ${ARGN})
  add_library(${name} STATIC ${ARG_SOURCES})
  target_link_libraries(${name} PUBLIC unet_options ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
  unet_precompile(${name})
  unet_add_cold(${name} ${ARG_COLD})
endfunction()
