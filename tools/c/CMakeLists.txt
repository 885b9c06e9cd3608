# libunet.so. The code is an object of its own, since the simulator's tests link it a second time.
add_library(unet_c_code OBJECT arguments.cpp unet.cpp)
target_link_libraries(unet_c_code PUBLIC unet_nn)
unet_precompile(unet_c_code)
target_compile_definitions(unet_c_code PRIVATE UNET_VERSION="${PROJECT_VERSION}")

configure_file(unet.h include/unet/unet.h COPYONLY)

add_library(unet_c SHARED)
add_library(unet::c ALIAS unet_c)
target_link_libraries(unet_c PRIVATE unet_c_code unet_gpu)
target_include_directories(unet_c INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}/include>
                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_options(unet_c PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
                    LINKER:--as-needed)
set_target_properties(unet_c PROPERTIES OUTPUT_NAME unet EXPORT_NAME c SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
