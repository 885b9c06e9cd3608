#pragma once

#include "core/immovable.h"
#include "core/stream.h"
#include "core/view.h"

namespace unet {

/// Joins the ranks of a run. Every rank makes the same calls in the same order; each is queued on
/// the stream like a kernel.
class Communicator : Immovable {
 public:
  virtual ~Communicator() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;

  /// Replaces `values` by their sum over all ranks, with the same bits on each.
  virtual void all_reduce(Stream& stream, View values) = 0;
};

/// The communicator of a run with one rank.
class SoleRank final : public Communicator {
 public:
  int rank() const override { return 0; }
  int size() const override { return 1; }
  void all_reduce(Stream& /*stream*/, View /*values*/) override {}
};

}  // namespace unet
