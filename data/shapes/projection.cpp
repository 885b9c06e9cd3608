#include "data/shapes/projection.h"

#include <proj.h>

#include <cmath>
#include <map>
#include <memory>
#include <optional>

#include "core/error.h"

namespace unet::data {
namespace {

constexpr int kDegrees = 4326;

/// The wheel has its own PROJ, and the data of that version beside its programs.
std::optional<std::filesystem::path> bundled_data() {
  std::error_code ignored;
  std::filesystem::path folder =
      std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path() / "../bundled/proj";
  if (!std::filesystem::exists(folder / "proj.db", ignored)) return std::nullopt;
  return folder;
}

/// PROJ's objects serve one thread, and each takes milliseconds to find in its database.
class Transforms : Immovable {
 public:
  Transforms() {
    if (!context_) throw std::bad_alloc();
    proj_log_level(context_.get(), PJ_LOG_NONE);
    proj_context_set_enable_network(context_.get(), 0);
    if (const std::optional<std::filesystem::path> folder = bundled_data()) {
      const char* const path = folder->c_str();
      proj_context_set_search_paths(context_.get(), 1, &path);
    }
    if (proj_context_get_database_path(context_.get()) == nullptr) {
      throw InputError(
          "the shapes are in another crs than their image, and PROJ finds no proj.db of its "
          "version; "
          "install proj-data, or set PROJ_DATA to its folder");
    }
  }

  /// With east before north on both sides, as GeoJSON and GeoTIFF have it. Null if there is none.
  PJ* between(int from, int to) {
    auto known = made_.find({from, to});
    if (known != made_.end()) return known->second.get();
    const Owned official(
        proj_create_crs_to_crs(context_.get(), fmt::format("EPSG:{}", from).c_str(),
                               fmt::format("EPSG:{}", to).c_str(), nullptr),
        proj_destroy);
    Owned usual(
        official ? proj_normalize_for_visualization(context_.get(), official.get()) : nullptr,
        proj_destroy);
    return made_.emplace(std::pair(from, to), std::move(usual)).first->second.get();
  }

 private:
  using Owned = std::unique_ptr<PJ, decltype(&proj_destroy)>;

  std::unique_ptr<PJ_CONTEXT, decltype(&proj_context_destroy)> context_{proj_context_create(),
                                                                        proj_context_destroy};
  std::map<std::pair<int, int>, Owned> made_;
};

double ratio_of(int64_t a, int64_t b) { return static_cast<double>(a) / static_cast<double>(b); }

}  // namespace

Projection::Projection(const AnnotatedImage& labels, const std::filesystem::path& path,
                       const RasterInfo& image)
    : labels_(labels) {
  const Extent made_on = labels.units == AnnotatedImage::kShares ? Extent{1, 1} : labels.made_on;
  if (made_on.pixels() > 0)
    to_pixels_ = {.a = ratio_of(image.extent.w, made_on.w),
                  .e = ratio_of(image.extent.h, made_on.h)};
  if (labels.units != AnnotatedImage::kMap || labels.annotations.empty()) return;

  if (const std::optional<MapPlace> place = map_place(image.georeference)) {
    if (place->epsg == 0) {
      throw InputError(
          "{}: its projection has no EPSG code, so the shapes of {} cannot be laid over it; give "
          "it one, as gdal_edit -a_srs does",
          path.string(), labels.file.string());
    }
    from_epsg_ = labels.epsg != 0 ? labels.epsg : kDegrees;
    to_epsg_ = place->epsg;
    to_pixels_ = place->to_map.inverse();
  } else if (const std::filesystem::path world = world_file_of(path);
             labels.epsg != 0 && !world.empty()) {
    to_pixels_ = read_world_file(world).inverse();
  }
}

void Projection::to_pixels(std::span<double> points) const {
  if (from_epsg_ != to_epsg_ && !points.empty()) {
    thread_local Transforms transforms;
    PJ* const transform = transforms.between(from_epsg_, to_epsg_);
    if (transform == nullptr)
      throw InputError("{}: PROJ knows no way from its crs, EPSG:{}, to its image's, EPSG:{}",
                       labels_.file.string(), from_epsg_, to_epsg_);
    constexpr size_t kStride = 2 * sizeof(double);
    const size_t count = points.size() / 2;
    proj_trans_generic(transform, PJ_FWD, &points[0], kStride, count, &points[1], kStride, count,
                       nullptr, 0, 0, nullptr, 0, 0);
  }
  for (size_t i = 0; i < points.size(); i += 2) {
    const auto [x, y] = to_pixels_(points[i], points[i + 1]);
    constexpr double kMaxPixel = 1e18;
    if (!(std::abs(x) < kMaxPixel && std::abs(y) < kMaxPixel)) {
      throw InputError(
          "{}: a point has no place on its image's map{}", labels_.file.string(),
          labels_.epsg == 0 ? "; the file names no crs, so it is taken to be in degrees" : "");
    }
    points[i] = x;
    points[i + 1] = y;
  }
}

}  // namespace unet::data
