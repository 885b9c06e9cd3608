#include "nn/optim/buckets.h"

#include <algorithm>
#include <utility>

namespace unet {

GradientBuckets::GradientBuckets(Tensor flat, std::vector<Member> members)
    : flat_(std::move(flat)), members_(std::move(members)) {
  // The last bucket cannot overlap anything, so it should be a small share; but each call has a
  // latency, and links reach their bandwidth only at some megabytes.
  int64_t total = 0;
  for (const Member& member : members_) total += member.size;
  const int64_t full = std::clamp<int64_t>(total / 16, int64_t{1} << 15, int64_t{1} << 22);

  for (const Member& member : members_) {
    if (buckets_.empty() || buckets_.back().size >= full ||
        buckets_.back().offset + buckets_.back().size != member.offset) {
      buckets_.push_back({member.offset});
    }
    buckets_.back().size += member.size;
    ++buckets_.back().members;
    member.gradient->on_complete = [this, index = buckets_.size() - 1] {
      if (held_) return;
      ++buckets_[index].complete;
      while (sent_ < buckets_.size() && buckets_[sent_].complete == buckets_[sent_].members)
        send_next();
    };
  }
}

GradientBuckets::~GradientBuckets() {
  for (const Member& member : members_) member.gradient->on_complete = nullptr;
}

void GradientBuckets::send_next() {
  Bucket& bucket = buckets_[sent_++];
  bucket.complete = 0;
  Context& context = flat_.context();
  context.communicator().start_all_reduce(
      context.stream(), flat_.slice(bucket.offset, Shape::vector(bucket.size)).mutable_view());
}

void GradientBuckets::finish() {
  while (sent_ < buckets_.size()) send_next();
  sent_ = 0;
  flat_.context().communicator().join(flat_.context().stream());
}

}  // namespace unet
