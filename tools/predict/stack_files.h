#pragma once

#include <filesystem>
#include <vector>

#include "tools/predict/writer.h"

namespace unet::tools {

/// A stack's slices are predicted as images, into a hidden folder, and their files then joined:
/// each PNG's as the pages of a TIFF, and each array's along a new first axis. Others stay
/// apart, as <stem>.0.geojson and so on.
class StackFiles : Immovable {
 public:
  StackFiles(const WorkItem& whole, const data::Stack& stack, const Writer& writer);
  ~StackFiles();

  /// What the stack gets in place of the writer's paths.
  static std::vector<std::filesystem::path> paths(const WorkItem& whole, const Writer& writer);

  const std::vector<WorkItem>& slices() const { return slices_; }
  /// It writes nothing if a slice has failed.
  void join() const;

 private:
  WorkItem whole_;
  const Writer& writer_;
  std::filesystem::path drafts_;
  std::vector<WorkItem> slices_;
};

}  // namespace unet::tools
