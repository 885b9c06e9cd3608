#include "tools/report/tensorboard.h"

#include <array>
#include <bit>
#include <chrono>
#include <cmath>
#include <cstring>
#include <fstream>
#include "core/error.h"
#include "core/file.h"
#include "core/format.h"
#include "data/encode/png.h"
#include "nn/metrics/metric.h"
#include "tools/report/pictures.h"

namespace unet::tools {
namespace {

// Protocol buffers' wire format, for the few fields of tensorflow.Event that are written here. The
// library would bring a code generator and TensorFlow's schemas for these twenty lines.

template <class T>
std::string raw(T value) {
  const auto bytes = std::bit_cast<std::array<char, sizeof value>>(value);
  return {bytes.begin(), bytes.end()};
}

std::string varint(uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

std::string field(uint64_t number, int64_t value) { return varint(number << 3) + varint(value); }
std::string field(uint64_t number, double value) { return varint(number << 3 | 1) + raw(value); }
std::string field(uint64_t number, float value) { return varint(number << 3 | 5) + raw(value); }
std::string field(uint64_t number, const std::string& bytes) {
  return varint(number << 3 | 2) + varint(bytes.size()) + bytes;
}

/// Event.wall_time.
std::string now() {
  return field(
      1,
      std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count());
}

/// Summary.value, with a tag and a simple_value.
std::string scalar(const std::string& tag, double value) {
  if (std::isnan(value)) return "";
  return field(1, field(1, as_utf8(tag)) + field(2, static_cast<float>(value)));
}

/// Summary.value, with a tag and an image: height, width, colour space and file.
std::string picture(const std::string& tag, const data::Raster& image) {
  const data::RasterInfo& info = image.info;
  return field(
      1, field(1, tag) + field(4, field(1, info.extent.h) + field(2, info.extent.w) +
                                      field(3, info.bands) + field(4, data::encode_png(image))));
}

/// An Event with a step and a summary.
std::string event_of(const History& history, const EpochResult& row, const std::string& more = "") {
  std::string values;
  const std::vector<std::optional<double>> scores = history.scores(row);
  for (size_t i = 0; i < scores.size(); ++i)
    values += scalar(history.score_names()[i], scores[i].value_or(NAN));
  values += scalar("images_per_second", row.images_per_second);
  return now() + field(2, row.epoch) + field(5, values + more);
}

std::string check_of(std::string_view bytes) {
  return raw(std::rotr(crc32c(bytes), 15) + 0xA282EAD8);
}

constexpr int64_t kLengthBytes = 8;
constexpr int64_t kCheckBytes = 4;

struct Prefix {
  size_t records = 0;
  int64_t bytes = 0;
};

/// The whole records at the start of a file, up to `max`.
Prefix whole_records(const InputFile& file, size_t max) {
  Prefix prefix;
  while (prefix.records < max) {
    const int64_t start = prefix.bytes + kLengthBytes + kCheckBytes;
    if (start > file.size()) break;
    int64_t length = 0;
    file.read(prefix.bytes, std::as_writable_bytes(std::span(&length, 1)));
    if (length < 0 || length > file.size() - start - kCheckBytes ||
        check_of(file.read(start, length)) != file.read(start + length, kCheckBytes))
      break;
    prefix = {prefix.records + 1, start + length + kCheckBytes};
  }
  return prefix;
}

}  // namespace

uint32_t crc32c(std::string_view bytes) {
  static constexpr auto kTable = [] {
    std::array<uint32_t, 256> table{};
    for (uint32_t i = 0; i < table.size(); ++i) {
      table[i] = i;
      for (int bit = 0; bit < 8; ++bit) table[i] = table[i] >> 1 ^ (table[i] & 1) * 0x82F63B78;
    }
    return table;
  }();
  uint32_t crc = ~0U;
  for (const char byte : bytes) crc = crc >> 8 ^ kTable[(crc ^ byte) & 0xFF];
  return ~crc;
}

EventLog::EventLog(std::filesystem::path path, const History& history) : path_(std::move(path)) {
  const std::vector<EpochResult>& rows = history.rows();
  Prefix kept;
  if (exists(path_)) {
    const InputFile file(path_);
    kept = whole_records(file, 1 + rows.size());
    if (kept.bytes < file.size()) resize_file(path_, kept.bytes);
  }
  for (size_t record = kept.records; record <= rows.size(); ++record)
    append(record == 0 ? now() + field(3, std::string("brain.Event:2"))
                       : event_of(history, rows[record - 1]));
}

void EventLog::add(const History& history, const ClassList& classes,
                   const std::optional<ValidationReport>& report) {
  std::string more;
  if (report) {
    for (int64_t c = 0; c < std::ssize(classes); ++c) {
      if (!classes[c].ignored)
        more += scalar("iou_by_class/" + classes[c].name, class_scores(report->confusion, c).iou());
    }
    // One of each, since the log keeps those of every epoch.
    const bool fresh = report->epoch_of_examples == history.rows().back().epoch;
    if (fresh && !report->worst.empty())
      more += picture("predictions/worst", side_by_side(report->worst[0]));
    if (fresh && !report->best.empty())
      more += picture("predictions/best", side_by_side(report->best[0]));
  }
  append(event_of(history, history.rows().back(), more));
}

void EventLog::append(const std::string& event) const {
  const std::string length = raw<uint64_t>(event.size());
  std::ofstream file(path_, std::ios::binary | std::ios::app);
  file << length << check_of(length) << event << check_of(event) << std::flush;
  if (!file) {
    throw Error("cannot write in {}: {}", path_.parent_path().string(),
                std::generic_category().message(errno));
  }
}

}  // namespace unet::tools
