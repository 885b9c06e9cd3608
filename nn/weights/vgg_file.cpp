#include "nn/weights/vgg_file.h"

#include <algorithm>
#include <cmath>
#include "core/error.h"
#include "core/format.h"
#include "kernels/batch_norm.h"
#include "nn/models/encoders/vgg.h"
#include "nn/weights/state.h"

namespace unet {
namespace {

std::string key(int position, std::string_view part) {
  return fmt::format("features.{}.{}", position, part);
}

}  // namespace

void check_vgg(const SafetensorsReader& file) {
  const auto expect = [&](const std::string& name, const std::vector<int64_t>& dims) {
    const auto found = file.entries().find(name);
    if (found != file.entries().end() && found->second.dims == dims) return;
    throw InputError("{}: the weights are not those of VGG-16 with batch norm: {} {}", file.name(),
                     name, found == file.entries().end() ? "is missing" : "has another shape");
  };
  const Vgg16 network(3);
  const std::vector<NamedParameter> parameters = network.parameters();
  for (size_t i = 0; i < parameters.size(); ++i) {
    expect(parameters[i].name, parameters[i].parameter->dims);
    for (const char* part : {"weight", "bias", "running_mean", "running_var"})
      expect(key(Vgg16::kPositions[i / 2] + 1, part), {parameters[i].parameter->dims[0]});
  }
}

void load_vgg(const ParameterStore& store, const SafetensorsReader& file) {
  for (size_t i = 0; i < Vgg16::kPositions.size(); ++i) {
    const int position = Vgg16::kPositions[i];
    const Parameter& filter = *store.parameters()[2 * i].parameter;
    const Parameter& bias = *store.parameters()[2 * i + 1].parameter;
    std::vector<float> weights = read_for(filter, file, key(position, "weight"));
    std::vector<float> biases = read_for(bias, file, key(position, "bias"));
    const auto norm = [&](const char* part) {
      return read_for(bias, file, key(position + 1, part));
    };
    const std::array parts{norm("weight"), norm("bias"), norm("running_mean"), norm("running_var")};
    const auto& [gain, shift, mean, variance] = parts;
    const size_t row = weights.size() / biases.size();
    for (size_t k = 0; k < biases.size(); ++k) {
      const auto factor =
          static_cast<float>(gain[k] / std::sqrt(variance[k] + kernels::kBatchNormEpsilon));
      for (float& weight : std::span(weights).subspan(k * row, row)) weight *= factor;
      biases[k] = (biases[k] - mean[k]) * factor + shift[k];
    }
    filter.value.write(filter.to_stored(weights));
    bias.value.write(bias.to_stored(biases));
  }
  store.refresh_half_weights();
}

}  // namespace unet
