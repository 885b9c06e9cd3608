#include "tools/predict/class_table.h"

#include <algorithm>
#include "core/format.h"
#include "tools/predict/npy.h"
#include "tools/report/csv.h"

namespace unet::tools {

std::unique_ptr<Receiver> ClassTable::receiver(size_t index, const std::string& name,
                                               const std::filesystem::path& npy) {
  return receiver_of([this, index, name, npy](const Piece& piece) {
    if (outputs_.logits) NpyWriter(npy, std::ssize(classes_), {1, 1}).write_rows(piece.logits);
    const auto best = std::ranges::max_element(piece.logits) - piece.logits.begin();
    std::string row = fmt::format("{},{},{:.6f}", csv_field(name), csv_field(classes_[best].name),
                                  piece.probabilities[best]);
    for (size_t c = 0; outputs_.probabilities && c < classes_.size(); ++c)
      row += fmt::format(",{:.6f}", piece.probabilities[c]);
    rows_[index] = row + '\n';
  });
}

std::string ClassTable::csv() const {
  std::string text = "file,label,probability";
  for (size_t c = 0; outputs_.probabilities && c < classes_.size(); ++c)
    text += ',' + csv_field("p:" + classes_[c].name);
  text += '\n';
  for (const std::string& row : rows_) text += row;
  return text;
}

}  // namespace unet::tools
