#include "data/shapes/annotation.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <numeric>
#include <utility>

#include "core/error.h"
#include "data/decode/encoded_file.h"

namespace unet::data {
namespace {

constexpr double kMaxCoordinate = 1e12;

// A number is a varint. Its two lowest bits say what the rest is: the step from the last number but
// one, in units or in thousandths; or nothing, and a double follows.
enum Tag : uint8_t { kUnits, kThousandths, kDouble };
constexpr int64_t kThousand = 1000;

void put_varint(uint64_t value, std::string& bytes) {
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  bytes += static_cast<char>(value);
}

uint64_t take_varint(std::string_view& bytes) {
  uint64_t value = 0;
  for (int shift = 0;; shift += 7) {
    const auto byte = static_cast<uint8_t>(bytes[0]);
    bytes.remove_prefix(1);
    value |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return value;
  }
}

std::string pack_numbers(std::span<const double> numbers) {
  std::string bytes;
  std::array<int64_t, 2> last{};
  for (size_t i = 0; i < numbers.size(); ++i) {
    const int64_t thousandths = std::llround(numbers[i] * kThousand);
    const int64_t step = thousandths - std::exchange(last[i % 2], thousandths);
    if (static_cast<double>(thousandths) / kThousand != numbers[i]) {
      bytes += static_cast<char>(kDouble);
      bytes.append(reinterpret_cast<const char*>(&numbers[i]), sizeof(double));
      continue;
    }
    const Tag tag = step % kThousand == 0 ? kUnits : kThousandths;
    const uint64_t size = std::abs(tag == kUnits ? step / kThousand : step);
    put_varint((2 * size - int{step < 0}) << 2 | tag, bytes);
  }
  bytes.shrink_to_fit();
  return bytes;
}

void check_runs(std::span<const double> numbers) {
  const auto is_count = [](double value) { return value >= 0 && value == std::floor(value); };
  if (numbers.size() < 4 || !std::ranges::all_of(numbers.subspan(2), is_count) ||
      std::max(numbers[2], numbers[3]) > kMaxImageSide ||
      std::reduce(numbers.begin() + 4, numbers.end()) > numbers[2] * numbers[3])
    throw InputError("a mask's run lengths do not fit its size");
}

}  // namespace

Annotation::Annotation(Kind kind, int class_id, std::span<const double> numbers)
    : class_id(class_id), kind_(kind) {
  if (!std::ranges::all_of(numbers, [](double value) { return std::abs(value) <= kMaxCoordinate; }))
    throw InputError("a shape has a coordinate beyond {}", kMaxCoordinate);
  if (kind == kRowRuns || kind == kColumnRuns) check_runs(numbers);
  packed_ = pack_numbers(numbers);
}

Annotation Annotation::box(int class_id, double x0, double y0, double x1, double y1,
                           double radians) {
  std::array<double, 9> ring{4, x0, y0, x1, y0, x1, y1, x0, y1};
  for (size_t i = 1; radians != 0 && i < ring.size(); i += 2) {
    const double x = ring[i] - (x0 + x1) / 2;
    const double y = ring[i + 1] - (y0 + y1) / 2;
    ring[i] = (x0 + x1) / 2 + x * std::cos(radians) - y * std::sin(radians);
    ring[i + 1] = (y0 + y1) / 2 + x * std::sin(radians) + y * std::cos(radians);
  }
  Annotation made(kPolygons, class_id, ring);
  made.is_box_ = true;
  return made;
}

std::vector<double> Annotation::numbers() const {
  std::vector<double> all;
  std::array<int64_t, 2> last{};
  for (std::string_view bytes = packed_; !bytes.empty();) {
    const uint64_t code = take_varint(bytes);
    int64_t& thousandths = last[all.size() % 2];
    if ((code & 3) == kDouble) {
      std::memcpy(&all.emplace_back(), bytes.data(), sizeof(double));
      bytes.remove_prefix(sizeof(double));
      thousandths = std::llround(all.back() * kThousand);
      continue;
    }
    const auto size = static_cast<int64_t>(((code >> 2) + 1) / 2);
    thousandths += ((code >> 2 & 1) != 0 ? -size : size) * ((code & 3) == kUnits ? kThousand : 1);
    all.push_back(static_cast<double>(thousandths) / kThousand);
  }
  return all;
}

void add_ring(std::vector<double>& numbers, std::span<const double> points, bool is_hole) {
  if (points.size() % 2 != 0)
    throw InputError("a shape has an odd count of coordinates, {}", points.size());
  const int64_t count = std::ssize(points) / 2;
  numbers.push_back(static_cast<double>(is_hole ? -count : count));
  numbers.insert(numbers.end(), points.begin(), points.end());
}

}  // namespace unet::data
