#include "nn/ops/rows.h"

#include <array>
#include <vector>
#include "core/op.h"
#include "kernels/cast.h"
#include "nn/ops/epilogue.h"

namespace unet {
namespace {

/// What one rank borrows.
struct HaloLayout {
  Interval above, below;

  static HaloLayout of(Interval needed, Interval own) {
    return {needed.within({needed.first, own.first}), needed.within({own.end, needed.end})};
  }
  int64_t height() const { return above.size() + below.size(); }
  /// The row of the image that would be the halo's first, if it were all like these rows.
  int64_t origin_for(Interval rows) const {
    return above.covers(rows) ? above.first : below.first - above.size();
  }
};

/// Rows that pass between this rank and another, counted in this rank's tensor.
struct Transfer {
  int peer;
  Interval rows;
};

struct Transfers {
  std::vector<Transfer> lent;      // From the shard.
  std::vector<Transfer> borrowed;  // Into the halo.
  bool any_rank_borrows = false;

  static Transfers of(const RowPartition& partition, int me, const WithHalo::Needs& needs) {
    Transfers all;
    const HaloLayout mine = HaloLayout::of(needs(me), partition.of(me));
    for (int peer = 0; peer < partition.ranks(); ++peer) {
      all.any_rank_borrows = all.any_rank_borrows || !partition.of(peer).covers(needs(peer));
      if (peer == me) continue;
      if (const Interval rows = needs(peer).within(partition.of(me)); !rows.empty())
        all.lent.push_back({peer, rows.from(partition.of(me).first)});
      if (const Interval rows = needs(me).within(partition.of(peer)); !rows.empty())
        all.borrowed.push_back({peer, rows.from(mine.origin_for(rows))});
    }
    return all;
  }
};

/// One image's rows are contiguous, so they travel from and to where they lie.
void exchange(Context& context, ConstView from, const std::vector<Transfer>& sent, View to,
              const std::vector<Transfer>& received) {
  std::vector<Communicator::Send> sends;
  std::vector<Communicator::Receive> receives;
  for (int64_t n = 0; n < from.shape.n; ++n) {
    for (const auto& [peer, rows] : sent) sends.push_back({peer, from.rows(n, rows)});
    for (const auto& [peer, rows] : received) receives.push_back({peer, to.rows(n, rows)});
  }
  context.communicator().exchange(context.stream(), sends, receives);
}

void return_gradients(Backward& pass, const Transfers& transfers) {
  std::vector<Transfer> arriving;
  int64_t height = 0;
  for (const auto& [peer, rows] : transfers.lent) {
    arriving.push_back({peer, {height, height + rows.size()}});
    height += rows.size();
  }
  const View dhalo = pass.output_grad();
  const Tensor arrived =
      Tensor::empty(pass.context(), dhalo.shape.with_height(height), dhalo.dtype);
  exchange(pass.context(), dhalo, transfers.borrowed, arrived.mutable_view(), arriving);

  const View dx = pass.input_grad_to_add_to(0);
  for (int64_t n = 0; n < dx.shape.n; ++n) {
    for (size_t i = 0; i < arriving.size(); ++i) {
      kernels::accumulate(pass.stream(), arrived.view().rows(n, arriving[i].rows),
                          {dx.rows(n, transfers.lent[i].rows), GradMode::kAdd});
    }
  }
}

/// A run of a strip's rows that lies in one input.
struct Run {
  size_t input;
  Interval there;
  Interval here;
};

/// Calls visit(the input's part, the strip's part) for each contiguous part of a run.
template <class Visit>
void each_part(const Run& run, int64_t first_image, View input, View strip, const Visit& visit) {
  if (run.there.size() == input.shape.h && run.here.size() == strip.shape.h)
    return visit(input.part(input.pixel(first_image, 0, 0), strip.shape), strip);
  for (int64_t n = 0; n < strip.shape.n; ++n)
    visit(input.rows(first_image + n, run.there), strip.rows(n, run.here));
}

}  // namespace

WithHalo::WithHalo(Tensor x, const Needs& needs) : own_(std::move(x)) {
  if (!own_.partition()) return;
  const Op op("halo", {own_}, Op::Takes::kFp32Too);
  const int me = op.context().communicator().rank();
  const Transfers transfers = Transfers::of(*own_.partition(), me, needs);
  if (!transfers.any_rank_borrows) return;

  const HaloLayout layout = HaloLayout::of(needs(me), own_.rows());
  above_ = layout.above;
  below_ = layout.below;
  halo_ = op.output(own_.shape().with_height(layout.height()), own_.dtype());
  exchange(op.context(), own_.view(), transfers.lent, halo_.mutable_view(), transfers.borrowed);

  op.on_backward(halo_, [transfers](Backward& pass) { return_gradients(pass, transfers); });
  // Nothing reads an empty halo, but the gradients of what was lent must still come back.
  if (op.records() && layout.height() == 0) Tape::seed(halo_, halo_.detached());
}

Tensor WithHalo::cut(const Strip& strip) const {
  const Interval own = own_.rows();
  if (strip.rows == own && strip.images == Interval{0, own_.shape().n})
    return own_.with_partition(nullptr);

  const Op op("cut", {own_, halo_}, Op::Takes::kFp32Too);
  std::vector<Run> runs;
  int64_t found = 0;
  const auto take = [&](size_t input, Interval held, int64_t origin) {
    const Interval rows = strip.rows.within(held);
    if (!rows.empty()) runs.push_back({input, rows.from(origin), rows.from(strip.rows.first)});
    found += rows.size();
  };
  take(1, above_, above_.first);
  take(0, own, own.first);
  take(1, below_, below_.first - above_.size());
  op.require(found == strip.rows.size() && Interval{0, own_.shape().n}.covers(strip.images),
             "this rank lacks some of rows {} to {} of images {} to {}", strip.rows.first,
             strip.rows.end, strip.images.first, strip.images.end);

  Tensor y =
      op.output(own_.shape().with_batch(strip.images.size()).with_height(found), own_.dtype());
  const int64_t first = strip.images.first;
  for (const Run& run : runs) {
    each_part(run, first, (run.input == 0 ? own_ : halo_).mutable_view(), y.mutable_view(),
              [&](View from, View to) { kernels::cast(op.stream(), from, to); });
  }

  op.on_backward(y, [runs, first](Backward& pass) {
    for (const Run& run : runs) {
      each_part(run, first, pass.input_grad_to_add_to(run.input), pass.output_grad(),
                [&](View dx, View dy) {
                  kernels::accumulate(pass.stream(), dy, {dx, GradMode::kAdd});
                });
    }
  });
  return y;
}

Tensor overwrite_rows(const Tensor& y, int64_t top, const Tensor& patch) {
  const Op op("overwrite_rows", {y, patch});
  const Interval rows{top, top + patch.shape().h};
  op.require(Interval{0, y.shape().h}.covers(rows), "{} has no rows {} to {}", y.shape(), top,
             rows.end);
  op.expect("a patch", patch, y.shape().with_height(rows.size()), y.dtype());
  for (int64_t n = 0; n < y.shape().n; ++n)
    kernels::cast(op.stream(), patch.view().image(n), y.mutable_view().rows(n, rows));

  Tensor result = y.detached();
  op.on_backward(result, [rows](Backward& pass) {
    const View dy = pass.output_grad();
    const GradView dpatch = pass.input_grad(1);
    for (int64_t n = 0; n < dy.shape.n; ++n) {
      if (dpatch.wanted())
        kernels::accumulate(pass.stream(), dy.rows(n, rows), {dpatch.image(n), dpatch.mode});
      pass.stream().zero(dy.rows(n, rows));
    }
    pass_gradient(pass, 0);
  });
  return result;
}

Tensor view_of(const Tensor& x, const Strip& strip) {
  if (!x.defined()) return {};
  const Interval rows = strip.rows.from(x.rows().first);
  if (strip.images.size() > 1 && rows.size() != x.shape().h)
    throw Error("view_of: some rows of several images do not lie together");
  const int64_t first_pixel =
      strip.images.empty() ? 0 : x.view().pixel(strip.images.first, rows.first, 0);
  return x.slice(first_pixel * x.view().pitch,
                 x.shape().with_batch(strip.images.size()).with_height(rows.size()));
}

}  // namespace unet
