#pragma once

#include "core/notice.h"
#include "data/dataset.h"
#include "data/discover/class_table.h"

namespace unet::data {

/// The classes of a model, of `--codes`, or of a file in the data set: codes.txt, or else an
/// exporter's list. Empty if nothing names any.
Codes find_codes(const DataOptions& options, const Notice& warn);

/// Numbers the classes that drawn masks name, and makes the result the data set's codes.
void number_classes(ClassTable& table, const DataOptions& options, Dataset& dataset,
                    const Notice& warn);

}  // namespace unet::data
