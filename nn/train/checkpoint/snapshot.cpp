#include "nn/train/checkpoint/snapshot.h"

#include <cstring>

namespace unet {

std::vector<Tensor> weight_tensors(const Stepper& stepper) {
  const ParameterStore& store = stepper.store();
  return {store.weights(), store.statistics(), store.counters()};
}

std::vector<Tensor> optimizer_tensors(const Stepper& stepper) {
  std::vector<Tensor> tensors;
  for (const auto& state : {stepper.optimizer().state(), stepper.scaler_state()}) {
    for (const NamedTensor& part : state) tensors.push_back(part.tensor);
  }
  return tensors;
}

int64_t Snapshot::bytes_of(const std::vector<Tensor>& tensors) {
  int64_t bytes = 0;
  for (const Tensor& tensor : tensors) bytes += tensor.view().bytes();
  return bytes;
}

Snapshot::Snapshot(std::vector<Tensor> tensors)
    : tensors_(std::move(tensors)),
      copy_(tensors_.at(0).context().device().driver(), bytes_of(tensors_)) {}

void Snapshot::take() {
  Stream& stream = tensors_[0].context().stream();
  auto* place = copy_.as<std::byte>();
  for (const Tensor& tensor : tensors_) {
    stream.download(tensor.view(), place);
    place += tensor.view().bytes();
  }
  stream.synchronize();
}

ReadStored Snapshot::reader() const {
  return [this](const Tensor& part, std::span<std::byte> bytes) {
    const std::byte* place = copy_.as<std::byte>();
    for (const Tensor& tensor : tensors_) {
      const int64_t offset = part.view().data - tensor.view().data;
      if (offset >= 0 && offset + std::ssize(bytes) <= tensor.view().bytes()) {
        std::memcpy(bytes.data(), place + offset, bytes.size());
        return;
      }
      place += tensor.view().bytes();
    }
    throw Error("a tensor to be saved is not in the snapshot");
  };
}

}  // namespace unet
