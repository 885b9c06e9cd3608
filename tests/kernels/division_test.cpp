#include "kernels/cpu/division.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <vector>

namespace unet::test {
namespace {

using kernels::cpu::Division;
using kernels::cpu::kMicroRows;

int64_t between(int64_t min, int64_t max) {
  return *rc::gen::resize(100, rc::gen::inRange<int64_t>(min, max + 1));
}

RC_GTEST_PROP(Division, CoversTheResultOnceAndGivesEveryThreadATaskIfThereIsWorkForOne, ()) {
  const int64_t rows = between(1, 40) * between(1, 40);
  const int64_t max_rows = kMicroRows * between(2, 11);
  const int64_t columns = 8 * between(1, 128);
  const int64_t threads = between(1, 64);
  const Division division(rows, max_rows, columns,
                          *rc::gen::element(Division::kRows, Division::kPanel),
                          static_cast<int>(threads));

  std::vector<int> covered(rows * division.panels().count());
  for (int64_t task = 0; task < division.tasks(); ++task) {
    const auto [first, count] = division.rows_of(task);
    const Interval panels = division.panels_of(task);
    RC_ASSERT(count > 0 && count <= max_rows && !panels.empty());
    for (int64_t panel = panels.first; panel < panels.end; ++panel) {
      for (int64_t row = first; row < first + count; ++row) ++covered[panel * rows + row];
    }
  }
  RC_ASSERT(std::ranges::count(covered, 1) == std::ssize(covered));
  RC_ASSERT(division.panels().total_width() >= columns);

  const int64_t micro_kernels =
      ceil_div(rows, kMicroRows) * ceil_div(columns, kernels::cpu::vector_unit().in_packs().lanes);
  RC_ASSERT(division.tasks() >= std::min(threads, micro_kernels));
}

}  // namespace

}  // namespace unet::test
