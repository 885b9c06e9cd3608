# libunet_cpp.so: all the layers in one library, with the headers that a program includes.

set(include_root ${CMAKE_CURRENT_BINARY_DIR}/include)

# Copies a header to include/unet/PLACE, and those that it includes to include/unet/internal/. Their
# includes are rewritten to match, so that a program's own core/ or data/ is not taken for ours.
function(unet_publish header place)
  get_property(done GLOBAL PROPERTY unet_published)
  if(header IN_LIST done)
    return()
  endif()
  set_property(GLOBAL APPEND PROPERTY unet_published ${header})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${header})

  file(READ ${PROJECT_SOURCE_DIR}/${header} text)
  string(REGEX MATCHALL "#include \"[^\"]+\"" includes "${text}")
  string(REPLACE "#include \"tools/cpp/nn.h\"" "#include <unet/nn.h>" text "${text}")
  string(REPLACE "#include \"" "#include \"unet/internal/" text "${text}")
  file(CONFIGURE OUTPUT ${include_root}/unet/${place} CONTENT "@text@" @ONLY)
  foreach(line IN LISTS includes)
    string(REGEX REPLACE ".*\"(.+)\"" "\\1" included "${line}")
    unet_publish(${included} internal/${included})
  endforeach()
endfunction()

foreach(name kernel.h nn.h program.h train.h)
  unet_publish(tools/cpp/${name} ${name})
endforeach()

set(layers unet_core unet_kernels unet_dist unet_data unet_nn unet_pth unet_onnx unet_training
           unet_tools unet_exporter)
list(TRANSFORM layers REPLACE "(.+)" "$<TARGET_OBJECTS:\\1>" OUTPUT_VARIABLE objects)
add_library(unet_cpp SHARED ${objects})
add_library(unet::cpp ALIAS unet_cpp)
target_link_libraries(unet_cpp PUBLIC fmt::fmt PRIVATE unet_exporter unet_gpu)
target_include_directories(unet_cpp SYSTEM INTERFACE $<BUILD_INTERFACE:${include_root}>
                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_definitions(unet_cpp INTERFACE UNET_HAS_CUDA=$<IF:$<BOOL:${UNET_HAS_CUDA}>,true,false>)
target_compile_features(unet_cpp INTERFACE cxx_std_20)
target_compile_options(unet_cpp INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-Wno-psabi>
                       "$<$<COMPILE_LANGUAGE:CUDA>:-std=c++20;--expt-relaxed-constexpr>")
# A program's own kernels come with a CUDA runtime of their own.
target_link_options(unet_cpp PRIVATE LINKER:--exclude-libs,ALL LINKER:--as-needed)
# In a conda environment, the linker would check that one's copies of PROJ's own dependencies, which
# are never loaded.
target_link_options(unet_cpp INTERFACE $<INSTALL_INTERFACE:LINKER:--allow-shlib-undefined>)
# Its promise is about source code, so each release has a name of its own.
set_target_properties(unet_cpp PROPERTIES EXPORT_NAME cpp SOVERSION ${PROJECT_VERSION}
                      UNET_HAS_CUDA ${UNET_HAS_CUDA} EXPORT_PROPERTIES UNET_HAS_CUDA
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# The language model sees only the public headers. It is linked like the tools, so that tests/sim
# can link it a second time.
if(PROJECT_IS_TOP_LEVEL)
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/language_model/*.cpp)
  add_library(language_model_code OBJECT ${sources})
  target_precompile_headers(language_model_code PRIVATE <unet/train.h>)
  target_link_libraries(language_model_code PRIVATE unet::cpp CLI11::CLI11)
  target_compile_options(language_model_code PRIVATE
                         $<TARGET_PROPERTY:unet_options,INTERFACE_COMPILE_OPTIONS> -O1)
  add_executable(language_model $<TARGET_OBJECTS:language_model_code>)
  target_link_libraries(language_model PRIVATE unet_tools unet_gpu)
  set_target_properties(language_model PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endif()
