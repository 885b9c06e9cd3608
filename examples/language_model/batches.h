#pragma once

#include <unet/train.h>

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

namespace lm {

/// fastai's LMDataLoader. Each row of the batch owns one stretch of the text, and batch k has the
/// k-th window of every stretch. Ranks divide the rows, so all have the same windows, whatever the
/// text's length.
class Batches {
 public:
  Batches(std::vector<int32_t> text, int64_t batch_size, int64_t seq_len, unet::Interval rows)
      : text_(std::move(text)),
        stretch_((std::ssize(text_) - 1) / batch_size),
        seq_len_(seq_len),
        rows_(rows) {}

  int64_t size() const { return (stretch_ + seq_len_ - 1) / seq_len_; }
  /// Of each row, over all batches.
  int64_t tokens() const { return stretch_; }

  /// Of this rank's tokens. The last batch may be shorter.
  unet::Shape shape(int64_t batch) const {
    return {rows_.size(), 1, std::min(seq_len_, stretch_ - batch * seq_len_), 1};
  }
  std::vector<int64_t> inputs(int64_t batch) const { return window(batch, 0); }
  std::vector<int64_t> targets(int64_t batch) const { return window(batch, 1); }

 private:
  std::vector<int64_t> window(int64_t batch, int64_t shift) const {
    std::vector<int64_t> ids;
    for (int64_t row = rows_.first; row < rows_.end; ++row) {
      const auto first = text_.begin() + row * stretch_ + batch * seq_len_ + shift;
      ids.insert(ids.end(), first, first + shape(batch).w);
    }
    return ids;
  }

  std::vector<int32_t> text_;
  int64_t stretch_;
  int64_t seq_len_;
  unet::Interval rows_;
};

}  // namespace lm
