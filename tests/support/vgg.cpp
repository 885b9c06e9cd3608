#include "tests/support/vgg.h"

#include <cmath>
#include "core/format.h"
#include "core/random.h"
#include "nn/weights/safetensors.h"

namespace unet::test {

void write_vgg(const std::filesystem::path& path) {
  std::vector<TensorSource> tensors;
  int position = 0;
  int64_t in = 3;
  for (const int64_t out :
       {64, 64, 0, 128, 128, 0, 256, 256, 256, 0, 512, 512, 512, 0, 512, 512, 512}) {
    if (out == 0) {
      ++position;
      continue;
    }
    const auto filter = [=] {
      std::vector<float> values(out * in * 9);
      const double bound = std::sqrt(6.0 / static_cast<double>(9 * in));
      for (size_t i = 0; i < values.size(); ++i)
        values[i] = static_cast<float>(bound * (2 * Random(position).uniform(i) - 1));
      return to_bytes(values);
    };
    tensors.push_back(
        {fmt::format("features.{}.weight", position), DType::kF32, {out, in, 3, 3}, filter});
    for (const auto& [offset, part, value] : {std::tuple(0, "bias", 0.0F),
                                              {1, "weight", 0.7F},
                                              {1, "bias", 0.0F},
                                              {1, "running_mean", 0.0F},
                                              {1, "running_var", 1.0F}}) {
      tensors.push_back({fmt::format("features.{}.{}", position + offset, part),
                         DType::kF32,
                         {out},
                         [out, value = value] { return to_bytes(std::vector(out, value)); }});
    }
    position += 3;
    in = out;
  }
  write_safetensors(path, tensors, {});
}

}  // namespace unet::test
