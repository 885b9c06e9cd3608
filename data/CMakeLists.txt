unet_layer(unet_data
  SOURCES cache/cached_raster.cpp cache/store.cpp
          decode/absent.cpp decode/encoded_file.cpp decode/exif.cpp decode/header.cpp
          decode/netpbm.cpp decode/npy.cpp decode/open.cpp decode/stb.cpp decode/stored_number.cpp
          encode/overlay.cpp encode/png.cpp
          image/boundaries.cpp image/canvas.cpp image/degrade.cpp image/drawn_mask.cpp image/levels.cpp image/mask.cpp
          image/no_data.cpp image/numbered_mask.cpp image/raster.cpp image/reduce.cpp
          load/augmentation.cpp load/loader.cpp load/packer.cpp load/read_ahead.cpp load/staged_batch.cpp
          patches/stored_case.cpp
          scan/mask_histogram.cpp scan/patches.cpp scan/sample_histogram.cpp
          shapes/annotation.cpp shapes/json_file.cpp shapes/outline.cpp
          targets/multilabel.cpp
          volumes/case_scores.cpp volumes/case_survey.cpp volumes/fingerprint.cpp volumes/volume_file.cpp
          volumes/formats/stored_voxels.cpp volumes/formats/tiff_volume.cpp
  COLD dataset.cpp item.cpp split.cpp
       cache/cache.cpp cache/lease.cpp
       decode/formats.cpp
       discover/advice.cpp discover/class_files.cpp discover/class_list_file.cpp
       discover/class_table.cpp discover/codes.cpp discover/files.cpp
       discover/labels_file.cpp discover/layout.cpp discover/name_rules.cpp
       discover/names.cpp discover/paired.cpp discover/pairing.cpp discover/stacks.cpp
       discover/unpaired.cpp
       image/georeference.cpp
       load/dump.cpp load/requests.cpp load/sampler.cpp
       patches/case_store.cpp patches/patch_augmentation.cpp patches/patch_dump.cpp patches/patch_loader.cpp
       patches/patch_packer.cpp patches/patch_sampler.cpp patches/staged_patches.cpp
       scan/class_counts.cpp scan/classes.cpp scan/inherited_classes.cpp scan/mask_kinds.cpp scan/scales.cpp
       scan/scan_result.cpp scan/scanner.cpp scan/sizing.cpp
       shapes/coco.cpp shapes/cvat.cpp shapes/export_files.cpp shapes/exports.cpp shapes/geojson.cpp
       shapes/image_finder.cpp shapes/labelme.cpp shapes/projection.cpp shapes/shape_mask.cpp
       shapes/via.cpp shapes/yolo.cpp
       text/csv.cpp text/listed.cpp text/text_file.cpp text/xml_file.cpp
       targets/images.cpp targets/instances.cpp targets/labels.cpp targets/masks.cpp targets/targets.cpp
       volumes/cases.cpp volumes/dataset_file.cpp volumes/explain_plans.cpp volumes/mask_labels.cpp
       volumes/planner.cpp volumes/survey.cpp volumes/volume_dataset.cpp volumes/volume_layout.cpp
       volumes/volume_split.cpp
       volumes/formats/byte_stream.cpp volumes/formats/nifti.cpp volumes/formats/nrrd.cpp volumes/formats/volume_reader.cpp
  PUBLIC unet_kernels
  PRIVATE EXPAT::EXPAT OpenSSL::Crypto PkgConfig::Proj PkgConfig::Stb PkgConfig::Yaml ZLIB::ZLIB)

set(JPEG_sources decode/jpeg.cpp)
set(PNG_sources decode/png.cpp)
set(TIFF_sources decode/tiff.cpp decode/tiff_handle.cpp decode/tiff_pages.cpp decode/tiff_planes.cpp
                 encode/geotiff.cpp)
set(WEBP_sources decode/webp.cpp)
foreach(format JPEG PNG TIFF WEBP)
  if(UNET_IMAGE_LIBRARIES AND ${format}_FOUND)
    target_sources(unet_data PRIVATE ${${format}_sources})
    target_link_libraries(unet_data PRIVATE ${format}::${format})
    target_compile_definitions(unet_data PRIVATE UNET_HAS_${format})
  else()
    message(NOTICE "libunet: building without a library for ${format}")
  endif()
endforeach()
