#pragma once

#include <optional>
#include <string>
#include <vector>
#include "data/image/raster.h"
#include "nn/metrics/confusion.h"

namespace unet {

/// A validation image to look at, as the network saw it but small.
struct Example {
  std::string name;
  std::string caption;  ///< In words.
  /// RGB, or with a palette: an image, its truth and the prediction; an input, the output and the
  /// target; or only an image that was classified.
  std::vector<data::Raster> pictures;
  /// Of a mask: where it is most wrong, enlarged, with the outlines of both.
  std::optional<data::Raster> close_up;
};

/// How a report is to present a run's examples.
struct ExampleGuide {
  std::string pictures;  ///< What they show, as a sentence or two. Empty if that is plain.
  bool has_close_ups = false;
  std::string error_name;  ///< What they are ranked by.
  std::string samples = "images";
  std::string items = "images";
  std::string scored = "the validation set, at the network's size";
};

/// Dice on whole validation cases. It is NaN for a class that neither mask has.
struct CaseDice {
  struct Row {
    std::string name;
    std::vector<double> dice;  ///< By class.
  };

  std::vector<std::string> classes;  ///< The labels but for the background, or the regions.
  std::vector<Row> cases;
};

/// What a validation shows besides its scores.
struct ValidationReport {
  ConfusionCounts confusion;   ///< Of no classes, if images are restored.
  std::vector<Example> worst;  ///< Each from its extreme inwards.
  std::vector<Example> best;
  std::vector<std::pair<std::string, double>> ranking;  ///< More of the worst: names and errors.
  int64_t epoch_of_examples = 0;  ///< Very short epochs keep those of an earlier one.
};

}  // namespace unet
