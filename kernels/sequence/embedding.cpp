#include "kernels/sequence/embedding.h"

#include "kernels/map.h"
#include "kernels/math/sequence/embedding.h"

namespace unet::kernels {

void embedding(Stream& stream, ConstView ids, ConstView table, View y) {
  Map<math::LookUp>::run(stream, Domain::of(y), ids, table, y);
}

void embedding_backward(Stream& stream, ConstView ids, int64_t padding, ConstView dy, View dtable) {
  const Temporary<DType::kI64> links(stream, ids.shape.with_channels(2));
  Map<math::LinkEqualIds>::run(stream, Domain::pixels_of(ids), ids, links.view());
  Map<math::LookUpGrad>::run(stream, Domain::of(dy), ids, links.view(), padding, dy, dtable);
}

}  // namespace unet::kernels
