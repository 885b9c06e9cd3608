#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "core/file.h"

namespace unet::data {

inline constexpr int64_t kMaxXmlBytes = int64_t{2} << 30;
inline constexpr size_t kMaxXmlDepth = 64;
inline constexpr int64_t kMaxXmlTagBytes = int64_t{64} << 20;

struct XmlElement {
  std::span<const std::string> path;        ///< The names from the root down to its own.
  const char* const* attributes = nullptr;  ///< At its start: names and values in turn, and null.
  std::string_view text;                    ///< At its end, if it has no children.

  std::string_view name() const { return path.back(); }
  /// Empty if it has none.
  std::string_view parent() const {
    return path.size() > 1 ? path[path.size() - 2] : std::string_view();
  }
  /// An attribute's value; empty if it has none.
  std::string_view operator[](std::string_view attribute) const;
};

using XmlVisitor = std::function<void(const XmlElement&)>;

/// Streams a file's elements. Throws InputError, with the file's name and the line, if it is
/// damaged, is past a limit or declares entities, or if a visitor throws one.
void read_xml(const InputFile& file, const XmlVisitor& at_start, const XmlVisitor& at_end = {});

}  // namespace unet::data
