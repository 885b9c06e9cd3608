#include <mutex>
#include <utility>

#include "core/format.h"
#include "data/encode/png.h"
#include "tools/cli/console.h"
#include "tools/predict/geojson_file.h"
#include "tools/predict/world_file.h"
#include "tools/predict/writer.h"
#include "tools/report/csv.h"

namespace unet::tools {
namespace {

namespace fs = std::filesystem;

constexpr const char* kNumbers = ".objects.png";
constexpr const char* kOutlines = ".geojson";

/// Grey of 16 bits; for more objects than that holds, RGB, with red as the highest byte.
void write_numbers(const fs::path& path, const ObjectMap& objects) {
  constexpr size_t kMaxObjects = (1 << 24) - 1;
  if (objects.objects.size() > kMaxObjects)
    throw InputError("{}: no PNG can number {} objects; raise --min-area", path.string(),
                     objects.objects.size());
  const bool rgb = objects.objects.size() > UINT16_MAX;
  const data::RasterInfo info{objects.extent, rgb ? 3 : 1, rgb ? Sample::kU8 : Sample::kU16};
  const std::vector<int> shifts = rgb ? std::vector{16, 8, 0} : std::vector{0, 8};
  const auto png = data::png_writer(path, info);
  std::vector<uint32_t> numbers(objects.extent.w);
  std::vector<std::byte> row(info.row_bytes());
  for (int64_t y = 0; y < objects.extent.h; ++y) {
    objects.draw_numbers(y, numbers);
    for (std::byte* to = row.data(); const uint32_t number : numbers) {
      for (const int shift : shifts) *to++ = static_cast<std::byte>(number >> shift);
    }
    png->write_row(row.data());
  }
}

std::optional<data::MapPlace> place_of(const fs::path& path, const data::RasterInfo& image) {
  if (auto place = data::map_place(image.georeference)) return place;
  if (const auto to_map = world_transform(path, image)) return data::MapPlace{*to_map};
  return std::nullopt;
}

/// objects.csv and counts.csv, with the images in the order of the inputs. Any thread may add.
class ObjectTables {
 public:
  ObjectTables(const ModelInfo& model, size_t images) : rows_of_(images), counts_(images) {
    const OutputSpec output = model.output();
    for (int c = 0; c < std::ssize(model.classes) - int{output.has_boundary()}; ++c) {
      names_.push_back(csv_field(model.classes[c].name));
      if (output.is_multilabel() || c != background_of(model.classes)) counted_.push_back(c);
    }
  }

  void add(size_t index, const std::string& name, std::span<const Object> objects) {
    const std::string image = csv_field(name);
    std::vector<int64_t> counts(names_.size());
    const std::lock_guard lock(mutex_);
    const int64_t start = rows_.size();
    for (int64_t number = 0; const auto& [area, x, y, box, confidence, label] : objects) {
      rows_.append(fmt::format("{},{},{},{},{:.3f},{:.3f},{},{},{},{},{:.4f}\n", image, ++number,
                               names_[label], area, x, y, box.left, box.top, box.w, box.h,
                               confidence));
      ++counts[label];
    }
    rows_of_[index] = {start, rows_.size()};
    counts_[index] = fmt::format("{},{}", image, objects.size());
    for (const int c : counted_) counts_[index] += fmt::format(",{}", counts[c]);
    counts_[index] += '\n';
    total_ += std::ssize(objects);
  }

  /// Returns how many objects there are.
  int64_t write(const fs::path& out, const ClassList& classes) const {
    const std::string counts = joined(counts_, "");
    if (counts.empty()) return 0;
    AtomicFile file(out);
    file.write("image,object,class,area,x,y,left,top,width,height,confidence\n");
    rows_.copy_to(file, rows_of_);
    file.commit("objects.csv");
    std::string header = "image,objects";
    for (const int c : counted_) header += ',' + csv_field("n:" + classes[c].name);
    write_file(out / "counts.csv", header + '\n' + counts);
    return total_;
  }

 private:
  std::vector<std::string> names_;  // The classes', as fields.
  std::vector<int> counted_;
  std::mutex mutex_;
  Spool rows_;
  std::vector<Interval> rows_of_;
  std::vector<std::string> counts_;
  int64_t total_ = 0;
};

class ObjectFiles final : public Receiver {
 public:
  ObjectFiles(std::unique_ptr<Receiver> masks, std::function<void(const ObjectMap&)> write)
      : masks_(std::move(masks)), write_(std::move(write)) {}

  void take(const Piece& piece) override { masks_->take(piece); }
  void take_objects(const ObjectMap& objects) override { write_(objects); }

 private:
  std::unique_ptr<Receiver> masks_;
  std::function<void(const ObjectMap&)> write_;
};

class ObjectWriter final : public Writer {
 public:
  ObjectWriter(std::unique_ptr<Writer> masks, const ModelInfo& model, size_t images)
      : masks_(std::move(masks)), classes_(model.classes), tables_(model, images) {
    const std::string& background = classes_[background_of(classes_)].name;
    if (!model.output().is_multilabel() && !names_background(background, true) && background != "0")
      print_note(
          fmt::format("no class is named background, so {} is taken as that and has no objects",
                      printable(background)));
  }

  std::vector<fs::path> paths(const WorkItem& item) const override {
    std::vector<fs::path> all = masks_->paths(item);
    all.insert(all.end(), {item.with(kNumbers), item.with(kOutlines)});
    return all;
  }

  bool writes_tiff(const data::RasterInfo& image) const override {
    return masks_->writes_tiff(image);
  }

  std::unique_ptr<Receiver> receiver(size_t index, const WorkItem& item,
                                     const data::RasterInfo& image, Extent seen) override {
    return std::make_unique<ObjectFiles>(
        masks_->receiver(index, item, image, seen), [=, this, &item](const ObjectMap& objects) {
          write_numbers(item.with(kNumbers), objects);
          copy_world_file(item.input, image, item.with(kNumbers));
          write_geojson(item.with(kOutlines), objects, classes_, place_of(item.input, image));
          tables_.add(index, item.name, objects.objects);
        });
  }

  std::string finish(const fs::path& out) override {
    const int64_t count = tables_.write(out, classes_);
    return fmt::format("{}, with {} object{}", masks_->finish(out), count, count == 1 ? "" : "s");
  }

 private:
  std::unique_ptr<Writer> masks_;
  const ClassList& classes_;
  ObjectTables tables_;
};

}  // namespace

std::unique_ptr<Writer> object_writer(std::unique_ptr<Writer> masks, const ModelInfo& model,
                                      size_t images) {
  return std::make_unique<ObjectWriter>(std::move(masks), model, images);
}

}  // namespace unet::tools
