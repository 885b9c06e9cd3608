#pragma once

#include <string>
#include "data/image/raster.h"

namespace unet::tools {

/// Text that stays text, in an element or in a quoted attribute.
std::string escaped(const std::string& text);

/// `rows` are HTML, and `kind` is the table's class.
std::string table(std::string_view kind, const std::string& rows);

/// An `img` element that holds its picture.
std::string embedded(const data::Raster& picture, const std::string& description);

}  // namespace unet::tools
