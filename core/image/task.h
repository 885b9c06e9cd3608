#pragma once

#include <array>
#include <cstdint>
#include "core/named.h"

namespace unet {

enum class TaskKind : uint8_t {
  kSegment,     ///< A class for each pixel.
  kRestore,     ///< An image for each image.
  kClassify,    ///< A class for each image.
  kMultilabel,  ///< Any number of classes for each pixel.
  kInstances,   ///< A class for each pixel, and what parts the objects that touch.
};

template <>
inline constexpr std::array kNames<TaskKind>{"segment", "restore", "classify", "multilabel",
                                             "instances"};

/// How a network's output channels are read.
enum class Decode : uint8_t {
  kArgmax,   ///< They are the logits of classes that exclude each other.
  kLevels,   ///< They are a normalised image, with the input's bands.
  kSigmoid,  ///< They are the logits of classes that may overlap. None is the background.
  kArgmaxWithBoundary,  ///< As kArgmax, but the last class is the rim of every object.
};

/// What a task's network gives. It is all that prediction, files and reports know of a task.
struct OutputSpec {
  bool per_pixel;  ///< Or once for the whole image.
  Decode decode;

  constexpr bool is_image() const { return decode == Decode::kLevels; }
  constexpr bool has_classes() const { return !is_image(); }
  constexpr bool is_mask() const { return per_pixel && has_classes(); }
  constexpr bool is_multilabel() const { return decode == Decode::kSigmoid; }
  constexpr bool has_boundary() const { return decode == Decode::kArgmaxWithBoundary; }
};

constexpr OutputSpec output_of(TaskKind task) {
  switch (task) {
    case TaskKind::kSegment: return {true, Decode::kArgmax};
    case TaskKind::kRestore: return {true, Decode::kLevels};
    case TaskKind::kClassify: return {false, Decode::kArgmax};
    case TaskKind::kMultilabel: return {true, Decode::kSigmoid};
    case TaskKind::kInstances: return {true, Decode::kArgmaxWithBoundary};
  }
  return {};
}

/// What is done to a good image, besides reducing it, to make an input of it.
enum class Degradation : uint8_t { kBlur, kNoise, kJpeg };

template <>
inline constexpr std::array kNames<Degradation>{"blur", "noise", "jpeg"};

inline constexpr int64_t kMaxScale = 16;

}  // namespace unet
