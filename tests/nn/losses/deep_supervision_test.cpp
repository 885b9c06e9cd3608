#include "nn/losses/deep_supervision.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/image/labels.h"
#include "core/random.h"
#include "core/tape.h"
#include "nn/metrics/patch_counts.h"
#include "tests/support/op_case.h"
#include "tests/support/ranks.h"

namespace unet::test {
namespace {

constexpr Index3 kPatch{6, 4, 8};
constexpr std::array<Index3, 3> kHeadSizes{kPatch, {6, 2, 4}, {3, 1, 2}};

struct Setting {
  std::string name;
  int classes = 3;
  bool regions = false;  ///< Region c has the labels from c + 1 up to `classes`.
  bool ignores = false;
  bool batch_dice = false;
  int64_t patches = 3;

  VolumePlans plans() const {
    VolumePlans plans{.batch_dice = batch_dice};
    plans.network = {.patch_size = kPatch,
                     .features = {8, 8, 8, 8, 8},
                     .strides = {{1, 1, 1}, {1, 2, 2}, {2, 2, 2}, {1, 1, 2}, {1, 1, 1}}};
    plans.labels.classes.resize(classes);
    for (int c = 0; c < classes; ++c) {
      for (int label = 0; label <= classes; ++label) {
        if (is(label, c)) plans.labels.classes[c].numbers.push_back(label);
      }
      if (regions) plans.labels.paint_order.push_back(c + 1);
    }
    if (ignores) plans.labels.ignore = classes + 1;
    return plans;
  }
  bool is(double label, int64_t c) const {
    return regions ? label > static_cast<double>(c) : label == static_cast<double>(c);
  }

  /// The first patch has no foreground.
  Array labels() const {
    return Array::of(volume_shape(patches, kPatch, 1), [&](int64_t n, int64_t z, int64_t i, auto) {
      const Random dice = Random(n).fork(z).fork(i);
      if (ignores && dice.uniform(0) < 0.3) return double{kIgnoredLabel};
      return static_cast<double>(n == 0 ? 0 : dice.bits(1) % (classes + (regions ? 1 : 0)));
    });
  }
  Arrays heads() const {
    Arrays arrays(3);
    for (int head = 0; head < 3; ++head)
      arrays[head] = Array::normal(volume_shape(patches, kHeadSizes[head], classes), head, 2,
                                   regions ? 0 : -10);
    return arrays;
  }
};

const std::vector<Setting> kSettings{
    {"labels"},
    {"many_labels_ignoring", 19, false, true},
    {"batch_dice", 9, false, false, true},
    {"regions", 3, true},
    {"many_regions_ignoring_batch_dice", 10, true, true, true},
};

/// nnU-Net's DC_and_CE_loss or DC_and_BCE_loss.
double naive_head_loss(const Setting& setting, const Array& logits, const Index3& size) {
  const Array labels = setting.labels();
  const int64_t groups = setting.batch_dice ? 1 : setting.patches;
  Array both{{groups, 1, 1, setting.classes}};
  Array sizes = both;
  double entropy = 0;
  double count = 0;
  for (int64_t voxel = 0; voxel < logits.shape.pixels(); ++voxel) {
    const auto source = [&](int64_t step, int axis) {
      const auto place = static_cast<double>(voxel / step % size[axis]);
      return static_cast<int64_t>((place + 0.5) * static_cast<double>(kPatch[axis]) /
                                  static_cast<double>(size[axis]));
    };
    const int64_t n = voxel / voxels_in(size);
    const double label = labels.at(n, source(size[1] * size[2], 0),
                                   source(size[2], 1) * kPatch[2] + source(1, 2), 0);
    if (label == kIgnoredLabel) continue;
    count += setting.regions && !setting.ignores ? setting.classes : 1;
    const double* const x = &logits.values[voxel * setting.classes];
    double total = 0;
    for (int c = 0; c < setting.classes; ++c) total += std::exp(x[c]);
    for (int c = 0; c < setting.classes; ++c) {
      const double p = std::exp(x[c]) / (setting.regions ? 1 + std::exp(x[c]) : total);
      const double y = setting.is(label, c) ? 1 : 0;
      entropy -= y * std::log(p) + (setting.regions ? (1 - y) * std::log(1 - p) : 0);
      both.at(n % groups, 0, 0, c) += p * y;
      sizes.at(n % groups, 0, 0, c) += p + y;
    }
  }
  double dice = 0;
  double terms = 0;
  for (size_t i = 0; i < both.values.size(); ++i) {
    if (!setting.regions && i % setting.classes == 0) continue;
    dice += (2 * both.values[i] + 1e-5) / (sizes.values[i] + 1e-5);
    ++terms;
  }
  return entropy / count - dice / terms;
}

double naive_loss(const Setting& setting, const Arrays& heads) {
  return (4 * naive_head_loss(setting, heads[0], kHeadSizes[0]) +
          2 * naive_head_loss(setting, heads[1], kHeadSizes[1]) +
          naive_head_loss(setting, heads[2], kHeadSizes[2])) /
         7;
}

std::vector<OpCase> supervision_cases() {
  std::vector<OpCase> cases;
  cases.reserve(kSettings.size());
  for (const Setting& setting : kSettings) {
    const auto run = [=](const Tensors& heads) {
      Context& context = heads[0].context();
      const DeepSupervisionLoss loss(context, setting.plans());
      return loss(heads, loss.begin(upload(context, setting.labels(), DType::kU8), 3), {0, 3});
    };
    const auto reference = [=](const Arrays& heads) {
      return Array{Shape::vector(1), {naive_loss(setting, heads)}};
    };
    const Arrays heads = setting.heads();
    cases.push_back({setting.name,
                     {{OpInput::kActivation, heads[0]},
                      {OpInput::kActivation, heads[1]},
                      {OpInput::kActivation, heads[2]}},
                     run,
                     reference});
  }
  return cases;
}
UNET_TEST_OP(SupervisedHeads, supervision_cases());

/// Some patches of an array, and the slab of them that corresponds to those slices of the patch.
Array part_of(const Array& whole, Interval patches, Interval slab) {
  const int64_t stride = kPatch[0] / whole.shape.h;
  return Array::of(whole.shape.with_batch(patches.size()).with_height(slab.size() / stride),
                   [&](int64_t n, int64_t z, int64_t i, int64_t c) {
                     return whole.at(patches.first + n, slab.first / stride + z, i, c);
                   });
}

struct Share {
  double value = 0;
  std::vector<Arrays> gradients;  ///< For each micro-batch, of each head.
};

/// A rank's work on its patches. Gradients are those of 4 times the loss.
Share share_of(Context& context, const Setting& setting, Interval mine, int64_t micro_batches,
               const std::shared_ptr<const RowPartition>& partition, bool in_place = true) {
  const Interval slab = partition ? partition->of(context.communicator().rank()) : Interval{0, 6};
  const auto forward = [&](Interval patches) {
    Tensors heads;
    heads.reserve(3);
    for (const Array& head : setting.heads()) {
      Tensor logits = upload(context, part_of(head, patches.from(-mine.first), slab),
                             context.activation_dtype());
      logits.set_gradient(std::make_shared<Gradient>(Gradient{logits.shape(), logits.dtype()}));
      heads.push_back(logits);
    }
    return heads;
  };
  std::vector<Interval> parts(micro_batches);
  for (int64_t i = 0; i < micro_batches; ++i)
    parts[i] = Interval{0, mine.size()}.part(i, micro_batches);

  const DeepSupervisionLoss loss(context, setting.plans());
  const auto batch = loss.begin(
      upload(context, part_of(setting.labels(), mine, slab), DType::kU8).with_partition(partition),
      setting.patches, parts, forward);
  Share share;
  for (const Interval patches : parts) {
    const Tensor scale = upload(context, {Shape::vector(1), {4}}, DType::kF32);
    Tape tape(context);
    const Tensors heads = forward(patches);
    const Tensor value =
        in_place ? loss.for_backward(heads, batch, patches, scale) : loss(heads, batch, patches);
    share.value += download(value).values[0];
    if (!in_place) tape.backward(value, scale);
    Arrays& gradients = share.gradients.emplace_back(3);
    for (int head = 0; head < 3; ++head) gradients[head] = download(heads[head].gradient()->value);
  }
  return share;
}

class DeepSupervision : public OnTarget {};
UNET_TEST_ON(DeepSupervision, dtype_targets());

TEST_P(DeepSupervision, WritesTheSameGradientOverItsLogits) {
  for (const Setting& setting : kSettings) {
    const Share got = share_of(context(), setting, {0, 3}, 1, nullptr);
    const Share want = share_of(context(), setting, {0, 3}, 1, nullptr, false);
    EXPECT_EQ(got.value, want.value);
    for (int head = 0; head < 3; ++head)
      EXPECT_EQ(got.gradients[0][head].values, want.gradients[0][head].values) << setting.name;
  }
}

TEST_P(DeepSupervision, HasNoGradientIfAllIsIgnored) {
  const Setting setting{.ignores = true, .patches = 1};
  Array labels = setting.labels();
  std::ranges::fill(labels.values, kIgnoredLabel);
  Tensors heads(3);
  for (int head = 0; head < 3; ++head) {
    heads[head] = upload(context(), setting.heads()[head], context().activation_dtype());
    heads[head].set_gradient(
        std::make_shared<Gradient>(Gradient{heads[head].shape(), heads[head].dtype()}));
  }
  const DeepSupervisionLoss loss(context(), setting.plans());
  const Tensor value =
      loss.for_backward(heads, loss.begin(upload(context(), labels, DType::kU8), 1), {0, 1},
                        upload(context(), {Shape::vector(1), {1}}, DType::kF32));
  EXPECT_NEAR(download(value).values[0], -1, 1e-6);  // Each Dice is its smoothing over itself.
  for (const Tensor& head : heads) EXPECT_EQ(norm(download(head.gradient()->value)), 0);
}

TEST_P(DeepSupervision, CountsEachPatchsDecisions) {
  for (const Setting& setting : kSettings) {
    const Array labels = setting.labels();
    const Array logits = setting.heads()[0].rounded(context().activation_dtype());
    PatchCounter counter(context(), setting.plans().labels, 4);
    for (const Interval patches : {Interval{0, 1}, {1, 3}, {3, 3}}) {
      counter.add(upload(context(), part_of(logits, patches, {0, 6}), context().activation_dtype()),
                  upload(context(), part_of(labels, patches, {0, 6}), DType::kU8),
                  patches.first + 1);
    }
    const std::vector<PatchCounter::Counts> got = counter.take();
    for (int64_t i = 0; i < int64_t{4} * setting.classes; ++i) {
      const int64_t n = i / setting.classes - 1;
      const int64_t c = i % setting.classes;
      std::array<int64_t, 4> want{};
      for (int64_t voxel = n * voxels_in(kPatch); n >= 0 && voxel < (n + 1) * voxels_in(kPatch);
           ++voxel) {
        if (labels.values[voxel] == kIgnoredLabel) continue;
        const double* const x = &logits.values[voxel * setting.classes];
        const bool predicted =
            setting.regions ? x[c] > 0 : std::max_element(x, x + setting.classes) == x + c;
        const bool truth = setting.is(labels.values[voxel], c);
        want = {want[0] + (predicted && truth), want[1] + truth, want[2] + predicted, want[3] + 1};
      }
      const auto& [hits, truths, predictions, voxels] = got[n + 1][c];
      EXPECT_EQ((std::array{hits, truths, predictions, voxels}), want) << setting.name << ' ' << i;
    }
    EXPECT_EQ(counter.take()[2][0].pixels, 0);
  }
}

class DeepSupervisionOnRanks : public testing::TestWithParam<Target> {};
UNET_TEST_ON(DeepSupervisionOnRanks, fp32_targets());

TEST_P(DeepSupervisionOnRanks, SharesAddUpHoweverTheBatchIsCut) {
  on_ranks(2, GetParam(), [&](Context& context) {
    const int rank = context.communicator().rank();
    const auto alone = Target{}.open({.threads = 1});
    const auto slabs = std::make_shared<const RowPartition>(std::vector<int64_t>{0, 2, 6});
    for (Setting setting : kSettings) {
      // With one patch a rank has none, and with three a micro-batch has none.
      for (const auto& [patches, micro_batches, in_slabs] :
           {std::tuple(3, 1, false), {3, 2, false}, {1, 1, false}, {3, 1, true}, {3, 4, true}}) {
        SCOPED_TRACE(testing::Message()
                     << setting.name << ' ' << patches << ' ' << micro_batches << ' ' << in_slabs);
        setting.patches = patches;
        const Interval mine = in_slabs ? Interval{0, patches} : Interval{0, patches}.part(rank, 2);
        const Share got =
            share_of(context, setting, mine, micro_batches, in_slabs ? slabs : nullptr);
        const Tensor sum = upload(context, {Shape::vector(1), {got.value}}, DType::kF32);
        context.communicator().all_reduce(context.stream(), sum.mutable_view());
        EXPECT_NEAR(download(sum).values[0], naive_loss(setting, setting.heads()), 1e-5);

        const Arrays want = share_of(*alone, setting, {0, patches}, 1, nullptr).gradients[0];
        for (int i = 0; i < micro_batches * 3; ++i) {
          const Array part = part_of(want[i % 3], mine.part(i / 3, micro_batches),
                                     in_slabs ? slabs->of(rank) : Interval{0, 6});
          EXPECT_LE(norm(add(got.gradients[i / 3][i % 3], part, -1)), 1e-5 * norm(part));
        }
      }
    }
  });
}

}  // namespace
}  // namespace unet::test
