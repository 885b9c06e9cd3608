#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/notice.h"
#include "data/discover/codes.h"

namespace unet::data {

/// Of the first name that is `background` or the like.
std::optional<int> background_among(const std::vector<std::string>& names);

/// The classes that shapes or files name. Each gets an id as it is met, and a number once all are.
class ClassTable {
 public:
  static constexpr int kIgnored = -1;  ///< The id of what no loss and no metric counts.
  static constexpr int kUnnamed = -2;  ///< That of the one class of shapes that name none.

  /// Classes are ordered by their `rank`, and then by their names' bytes.
  void declare(const std::string& name, int64_t rank = 0);
  /// Declares it too, if need be. `file` is for messages.
  int use(const std::string& name, const std::filesystem::path& file);
  int use_unnamed(const std::filesystem::path& file);

  struct Numbering {
    bool fixed = false;             ///< The codes are a model's, and get no background added.
    bool background_first = false;  ///< Wherever the codes have it.
    /// The classes of the run that is fine-tuned. If any of them is met, they all come first.
    std::vector<std::string> earlier;
  };
  /// By the codes if there are any, and else in order after the background. Returns codes in which
  /// each class's value is its number. Throws InputError for a name that the codes lack.
  Codes number(const Codes& codes, const Numbering& how, const Notice& warn);
  /// For the masks that are missing among files.
  void set_background(int label) { background_ = static_cast<uint8_t>(label); }

  uint8_t label_of(int id) const;
  uint8_t background() const { return background_; }

 private:
  struct Entry {
    std::string name;
    int64_t rank = 0;
    std::filesystem::path used_in;  ///< Empty if it is only declared.
    uint8_t label = 0;
  };

  int id_of(const std::string& name, int64_t rank);
  std::vector<std::string> own_names() const;
  std::vector<std::string> names_from(const Codes& codes, const Numbering& how,
                                      const Notice& warn) const;

  std::vector<Entry> entries_;
  std::unordered_map<std::string, int> ids_;
  Entry unnamed_{"object"};
  uint8_t background_ = 0;
};

}  // namespace unet::data
