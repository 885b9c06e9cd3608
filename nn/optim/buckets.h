#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "core/immovable.h"
#include "core/tensor.h"

namespace unet {

/// Sums gradients over the ranks while the backward pass goes on. They lie in one flat buffer, in
/// about the order in which they are finished, and a bucket is a slice of it. A bucket goes out
/// after its last contribution, but never before those ahead of it, so all ranks make the same
/// calls.
class GradientBuckets : Immovable {
 public:
  struct Member {
    std::shared_ptr<Gradient> gradient;
    int64_t offset;  ///< In the flat buffer, in elements.
    int64_t size;
  };

  /// `members` are in rising order. What lies between them, such as frozen gradients, is not sent.
  /// With `compressed`, which is like `flat` but in bf16 and all zeros, they travel in that.
  GradientBuckets(Tensor flat, std::vector<Member> members, Tensor compressed = {});
  ~GradientBuckets();

  /// While they are held, more backward passes are to come, and nothing is sent.
  void hold(bool held) { held_ = held; }

  /// Sends what the backward pass has not, and makes the compute stream wait for all of it.
  void finish();

 private:
  struct Bucket {
    int64_t offset;
    int64_t size = 0;
    std::span<const Member> members;
    size_t complete = 0;
  };

  void send_next();

  Tensor flat_, compressed_;
  std::vector<Member> members_;
  std::vector<Bucket> buckets_;
  size_t sent_ = 0;
  bool held_ = false;
};

}  // namespace unet
