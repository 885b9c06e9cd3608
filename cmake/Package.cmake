# What `cmake --install` and `make package` give: the tools, both libraries, and what finds them.

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

install(TARGETS ${UNET_TOOLS} COMPONENT libunet)
install(TARGETS unet_c unet_cpp EXPORT unet COMPONENT libunet)
install(DIRECTORY ${PROJECT_BINARY_DIR}/tools/c/include/ ${PROJECT_BINARY_DIR}/tools/cpp/include/
        TYPE INCLUDE COMPONENT libunet)
install(DIRECTORY docs examples TYPE DOC USE_SOURCE_PERMISSIONS COMPONENT libunet)
install(FILES README.md TYPE DOC COMPONENT libunet)

include(CMakePackageConfigHelpers)
set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/unet)
install(EXPORT unet NAMESPACE unet:: FILE unet-targets.cmake DESTINATION ${config_folder}
        COMPONENT libunet)
write_basic_package_version_file(unet-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/unet-config.cmake ${PROJECT_BINARY_DIR}/unet-config-version.cmake
        DESTINATION ${config_folder} COMPONENT libunet)

# Each finds its prefix from its own place, so an unpacked archive works anywhere.
function(unet_pkg_config name library requires flags)
  file(RELATIVE_PATH up /${CMAKE_INSTALL_LIBDIR}/pkgconfig /)
  configure_file(cmake/unet.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig
          COMPONENT libunet)
endfunction()
set(has_cuda false)
if(UNET_HAS_CUDA)
  set(has_cuda true)
endif()
unet_pkg_config(unet unet "" "")
unet_pkg_config(unet-cpp unet_cpp fmt "-std=c++20 -DUNET_HAS_CUDA=${has_cuda}")

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/package)
set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} libunet libunet /)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT libunet)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ca-certificates, libfmt-dev")
include(CPack)
