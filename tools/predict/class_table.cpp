#include <algorithm>

#include "core/file.h"
#include "core/format.h"
#include "tools/predict/npy.h"
#include "tools/predict/writer.h"
#include "tools/report/csv.h"

namespace unet::tools {
namespace {

/// A classifier's predictions, as a CSV file with a row for each image, in the order of the inputs.
class ClassTable final : public Writer {
 public:
  ClassTable(const ClassList& classes, const Outputs& outputs, size_t images)
      : classes_(classes), outputs_(outputs), rows_(images) {}

  std::vector<std::filesystem::path> paths(const WorkItem& item) const override {
    if (!outputs_.logits) return {};
    return {item.with(".npy")};
  }

  std::unique_ptr<Receiver> receiver(size_t index, const WorkItem& item,
                                     const data::RasterInfo& /*image*/, Extent /*seen*/) override {
    return receiver_of([this, index, &item](const Piece& piece) {
      if (outputs_.logits)
        NpyWriter(item.with(".npy"), std::ssize(classes_), {1, 1}).write_rows(piece.logits);
      const auto best = std::ranges::max_element(piece.logits) - piece.logits.begin();
      std::string row = fmt::format("{},{},{:.6f}", csv_field(item.name),
                                    csv_field(classes_[best].name), piece.probabilities[best]);
      for (size_t c = 0; outputs_.probabilities && c < classes_.size(); ++c)
        row += fmt::format(",{:.6f}", piece.probabilities[c]);
      rows_[index] = row + '\n';
    });
  }

  std::string finish(const std::filesystem::path& out) override {
    std::string header = "file,label,probability";
    for (size_t c = 0; outputs_.probabilities && c < classes_.size(); ++c)
      header += ',' + csv_field("p:" + classes_[c].name);
    const std::filesystem::path path = out / "predictions.csv";
    if (const std::string body = joined(rows_, ""); !body.empty())
      write_file(path, header + '\n' + body);
    return "labels to " + path.string();
  }

 private:
  const ClassList& classes_;
  const Outputs& outputs_;
  std::vector<std::string> rows_;
};

}  // namespace

std::unique_ptr<Writer> class_table_writer(const ModelInfo& model, const Outputs& outputs,
                                           size_t images) {
  return std::make_unique<ClassTable>(model.classes, outputs, images);
}

}  // namespace unet::tools
