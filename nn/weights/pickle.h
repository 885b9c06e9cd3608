#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace unet {

/// What a Python pickle describes, as plain data. Nothing in it is looked up or called: an object
/// is only the name of what would have made it, with that call's arguments.
class Pickle {
 public:
  struct Node {
    enum Kind : uint8_t {
      kOther,  ///< None, a float, and whatever else has no use here.
      kInteger,
      kText,
      kSequence,  ///< A tuple, a list or a set.
      kDict,
      kName,        ///< Of a class or a function: `text` is its module, and `name` itself.
      kObject,      ///< `maker`(*`arguments`).
      kPersistent,  ///< Kept outside the pickle, under the id in `arguments`.
    };

    Kind kind = kOther;
    int64_t integer = 0;
    std::string_view text, name;
    size_t maker = 0, arguments = 0;
    /// A sequence's. For a dict, or an object that is filled as one, keys and values in turn.
    std::vector<size_t> items;
  };

  /// Reads the pickle at the start of `bytes`, which must outlive it: protocol 2 to 5. Throws
  /// InputError with the cause.
  explicit Pickle(std::string_view bytes);

  /// Nodes refer to each other by number, perhaps in circles. Number 0 is None.
  const Node& operator[](size_t number) const { return nodes_[number]; }
  size_t size() const { return nodes_.size(); }
  const Node& root() const { return nodes_[root_]; }
  /// What follows it.
  std::string_view rest() const { return rest_; }

  /// Item `index` of a sequence. Throws InputError if it has none, or one of another kind.
  const Node& item(const Node& sequence, size_t index, Node::Kind kind) const;
  /// Null if there is no such key.
  const Node* find(const Node& dict, std::string_view key) const;

 private:
  class Reader;

  std::vector<Node> nodes_{1};
  size_t root_ = 0;
  std::string_view rest_;
};

}  // namespace unet
