unet_layer(unet_data
  SOURCES augmentation.cpp cached_raster.cpp canvas.cpp census.cpp degrade.cpp levels.cpp loader.cpp
          mask.cpp packer.cpp raster.cpp reduce.cpp requests.cpp sampler.cpp sizing.cpp
          staged_batch.cpp store.cpp decode/absent.cpp decode/encoded_file.cpp decode/exif.cpp
          decode/header.cpp decode/open.cpp decode/stb.cpp encode/png.cpp
  COLD cache.cpp class_counts.cpp classes.cpp codes.cpp dataset.cpp dump.cpp files.cpp
       georeference.cpp labels_file.cpp layout.cpp pairing.cpp survey.cpp survey_packing.cpp
       text_file.cpp unpaired.cpp
  PUBLIC unet_kernels
  PRIVATE PkgConfig::Stb ZLIB::ZLIB)

set(JPEG_sources decode/jpeg.cpp)
set(PNG_sources decode/png.cpp)
set(TIFF_sources decode/tiff.cpp decode/tiff_handle.cpp decode/tiff_samples.cpp encode/geotiff.cpp)
foreach(format JPEG PNG TIFF)
  if(UNET_IMAGE_LIBRARIES AND ${format}_FOUND)
    target_sources(unet_data PRIVATE ${${format}_sources})
    target_link_libraries(unet_data PRIVATE ${format}::${format})
    target_compile_definitions(unet_data PRIVATE UNET_HAS_${format})
  else()
    message(NOTICE "libunet: building without a library for ${format}")
  endif()
endforeach()
