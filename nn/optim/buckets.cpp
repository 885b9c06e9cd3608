#include "nn/optim/buckets.h"

#include <algorithm>
#include <utility>

#include "kernels/cast.h"

namespace unet {

GradientBuckets::GradientBuckets(Tensor flat, std::vector<Member> members, Tensor compressed)
    : flat_(std::move(flat)), compressed_(std::move(compressed)), members_(std::move(members)) {
  if (flat_.context().communicator().size() == 1) return;
  // The last bucket cannot overlap anything, so it should be a small share; but each call has a
  // latency, and links reach their bandwidth only at some megabytes.
  int64_t total = 0;
  for (const Member& member : members_) total += member.size;
  const int64_t full = std::clamp<int64_t>(total / 16, int64_t{1} << 15, int64_t{1} << 22);

  for (const Member& member : members_) {
    if (buckets_.empty() || buckets_.back().size >= full ||
        buckets_.back().offset + buckets_.back().size != member.offset) {
      buckets_.push_back({member.offset, 0, {&member, 0}});
    }
    Bucket& last = buckets_.back();
    last.size += member.size;
    last.members = {last.members.data(), &member + 1};
    member.gradient->on_complete = [this, index = buckets_.size() - 1] {
      if (held_) return;
      ++buckets_[index].complete;
      while (sent_ < buckets_.size() && buckets_[sent_].complete == buckets_[sent_].members.size())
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
  for (const Member& member : bucket.members) {
    if (member.gradient->is_narrow) member.gradient->widen();
  }
  const auto part_of = [&](const Tensor& all) {
    return all.slice(bucket.offset, Shape::vector(bucket.size)).mutable_view();
  };
  Context& context = flat_.context();
  if (compressed_.defined()) kernels::cast(context.stream(), part_of(flat_), part_of(compressed_));
  context.communicator().start_all_reduce(context.stream(),
                                          part_of(compressed_.defined() ? compressed_ : flat_));
}

void GradientBuckets::finish() {
  while (sent_ < buckets_.size()) send_next();
  sent_ = 0;
  Context& context = flat_.context();
  context.communicator().join(context.stream());
  if (compressed_.defined())
    kernels::cast(context.stream(), compressed_.view(), flat_.mutable_view());
}

}  // namespace unet
