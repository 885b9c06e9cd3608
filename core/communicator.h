#pragma once

#include <span>

#include "core/immovable.h"
#include "core/stream.h"
#include "core/view.h"

namespace unet {

/// Joins the ranks of a run. Every rank makes the same calls in the same order, from one thread;
/// each is queued on its stream like a kernel.
class Communicator : Immovable {
 public:
  struct Send {
    int peer;
    ConstView data;
  };
  struct Receive {
    int peer;
    View data;
  };

  Communicator(int rank, int size) : rank_(rank), size_(size) {}
  virtual ~Communicator() = default;

  int rank() const { return rank_; }
  int size() const { return size_; }

  /// Replaces BF16, F32, F64 or I64 `values` by their sum over all ranks, with the same bits on
  /// each.
  virtual void all_reduce(Stream& stream, View values) = 0;

  /// The same beside the stream's later work, which must leave `values` alone until join().
  virtual void start_all_reduce(Stream& stream, View values) = 0;
  /// Makes the stream wait for all that were started.
  virtual void join(Stream& stream) = 0;

  virtual void broadcast(Stream& stream, View values, int root) = 0;

  /// `all` gets each rank's `mine`, in the order of the ranks.
  virtual void all_gather(Stream& stream, ConstView mine, View all) = 0;

  /// Sends and receives at once, so that neighbours cannot block each other. Between two ranks,
  /// messages are matched by their order.
  virtual void exchange(Stream& stream, std::span<const Send> sends,
                        std::span<const Receive> receives) = 0;

  /// Blocks the host until every rank has finished the work on its stream.
  virtual void barrier(Stream& stream) = 0;

  /// Tells it that a Graph with its calls in it has been launched, which is a sign of life.
  virtual void count_replay() {}

 private:
  int rank_;
  int size_;
};

/// Talks to nobody: the one rank of a run, or on a plan device any one rank of several.
class NoPeers : public Communicator {
 public:
  explicit NoPeers(int rank = 0, int size = 1) : Communicator(rank, size) {}

  void all_reduce(Stream& /*stream*/, View /*values*/) override {}
  void start_all_reduce(Stream& /*stream*/, View /*values*/) override {}
  void join(Stream& /*stream*/) override {}
  void broadcast(Stream& /*stream*/, View /*values*/, int /*root*/) override {}
  void all_gather(Stream& stream, ConstView mine, View all) override {
    stream.copy(mine, {all.data + rank() * mine.bytes(), mine.shape, mine.dtype});
  }
  void exchange(Stream& /*stream*/, std::span<const Send> /*sends*/,
                std::span<const Receive> /*receives*/) override {}
  void barrier(Stream& stream) override { stream.synchronize(); }
};

}  // namespace unet
