# Libraries from the system. cmake/packages.sh installs them on Debian and Ubuntu.

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(fmt 8 REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
find_package(CLI11 2.1 REQUIRED)
find_package(CURL REQUIRED)
find_package(EXPAT REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(ZLIB REQUIRED)
find_library(GLOO_LIBRARY gloo REQUIRED)
find_path(GLOO_INCLUDE_DIR gloo/allreduce.h REQUIRED)
pkg_check_modules(Highway REQUIRED IMPORTED_TARGET libhwy>=1.0)
pkg_check_modules(Proj REQUIRED IMPORTED_TARGET proj>=8)
pkg_check_modules(Stb REQUIRED IMPORTED_TARGET stb)
pkg_check_modules(Utf8proc REQUIRED IMPORTED_TARGET libutf8proc)
pkg_check_modules(Yaml REQUIRED IMPORTED_TARGET yaml-cpp>=0.7)
pkg_check_modules(Zip REQUIRED IMPORTED_TARGET libzip)

if(UNET_MANYLINUX)
  find_library(EXPAT_ARCHIVE libexpat.a REQUIRED)
  add_library(unet_arc4random STATIC ${CMAKE_CURRENT_LIST_DIR}/arc4random.cpp)
  set_target_properties(EXPAT::EXPAT PROPERTIES IMPORTED_LOCATION ${EXPAT_ARCHIVE}
                        IMPORTED_LOCATION_RELEASE ${EXPAT_ARCHIVE}
                        INTERFACE_LINK_LIBRARIES unet_arc4random)
endif()

# Only ONNX's messages. Its own CMake package would also bring its checker, and ask for protoc.
pkg_check_modules(Protobuf REQUIRED IMPORTED_TARGET protobuf)
find_library(ONNX_PROTO_LIBRARY onnx_proto REQUIRED)
find_path(ONNX_INCLUDE_DIR onnx/onnx_pb.h REQUIRED)
add_library(unet_onnx_proto INTERFACE)
target_include_directories(unet_onnx_proto SYSTEM INTERFACE ${ONNX_INCLUDE_DIR})
target_compile_definitions(unet_onnx_proto INTERFACE ONNX_ML=1 ONNX_NAMESPACE=onnx)
target_link_libraries(unet_onnx_proto INTERFACE ${ONNX_PROTO_LIBRARY} PkgConfig::Protobuf)

# Each takes a format over from stb_image, which has no TIFF or WebP, and decodes only whole images.
if(UNET_IMAGE_LIBRARIES)
  find_package(JPEG)
  find_package(PNG)
  find_package(TIFF 4.5)
  pkg_check_modules(WEBP IMPORTED_TARGET libwebp)
  if(WEBP_FOUND)
    add_library(WEBP::WEBP ALIAS PkgConfig::WEBP)
  endif()
endif()
