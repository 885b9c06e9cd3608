#include "tools/python/volumes.h"

#include <memory>

#include "data/volumes/oriented.h"

namespace unet {
namespace {

namespace nb = nanobind;

void heed_signals(int64_t /*done*/, int64_t /*windows*/) {
  const nb::gil_scoped_acquire python;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

}  // namespace

LabelVolume labels_of(VolumePredictor& predictor, const VoxelArray& voxels,
                      const Spacing& spacing) {
  if (voxels.size() == 0) throw InputError("the array is empty");
  const int64_t* const dims = voxels.shape_ptr();
  if (const int64_t channels = std::ssize(predictor.info().volume->channels); dims[0] != channels)
    throw InputError(
        "expected a volume of {} x D x H x W, with its channels first; got {} x {} x {} x {}",
        channels, dims[0], dims[1], dims[2], dims[3]);
  Scan scan{.spacing = spacing};
  scan.channels.resize(dims[0]);
  const auto given = voxels.view();
  for (int64_t c = 0; c < dims[0]; ++c) {
    Volume<float>& channel = scan.channels[c] = Volume<float>({dims[1], dims[2], dims[3]});
    for (int64_t z = 0; z < dims[1]; ++z) {
      for (int64_t y = 0; y < dims[2]; ++y) {
        for (int64_t x = 0; x < dims[3]; ++x) channel.row(z, y)[x] = given(c, z, y, x);
      }
    }
  }
  return predictor.predict(std::move(scan), heed_signals);
}

LabelVolume labels_of(VolumePredictor& predictor, const std::vector<std::filesystem::path>& files) {
  const Orientation turn =
      data::orientation_for(*predictor.info().volume, data::read_scan_header(files));
  return reoriented(predictor.predict(reoriented(data::read_scan(files), turn), heed_signals),
                    turn.inverse());
}

LabelArray label_array(const std::function<LabelVolume()>& predict) {
  auto labels = std::make_unique<LabelVolume>();
  {
    const nb::gil_scoped_release released;
    *labels = predict();
  }
  const nb::capsule owner(labels.get(),
                          [](void* held) noexcept { delete static_cast<LabelVolume*>(held); });
  const std::vector<size_t> dims(labels->size.begin(), labels->size.end());
  return {labels.release()->values.data(), dims.size(), dims.data(), owner};
}

}  // namespace unet
