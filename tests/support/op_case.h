#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <ostream>
#include <string>
#include <tuple>
#include <vector>

#include "tests/support/array.h"
#include "tests/support/target.h"

namespace unet::test {

struct OpInput {
  enum Kind : uint8_t {
    kActivation,
    kFilter,    ///< Given as [K, R, R, C]. It has the activations' type and an fp32 gradient.
    kVector,    ///< fp32.
    kConstant,  ///< fp32, with no gradient.
  };

  Kind kind;
  Array values;
};

OpInput activation(Shape shape, uint64_t seed);
OpInput vector_of(int64_t length, uint64_t seed);

using Tensors = std::vector<Tensor>;
using Arrays = std::vector<Array>;

/// One use of an op. Each is compared with its reference on every target; its gradients are
/// compared with finite differences of that reference, both overwritten and added to; and the plan
/// device must count what the real one did.
struct OpCase {
  std::string name;
  std::vector<OpInput> inputs;
  std::function<Tensor(const Tensors&)> run;
  std::function<Array(const Arrays&)> reference;  ///< Naive, and without the final ReLU.
  bool relu = false;
  Mode mode = Mode::kTrain;
  double fp32_tolerance =
      2e-6;  ///< Of the largest value: a few roundings, unless the case says why.
  DeviceOptions device = Target::small_workspace();

  friend std::ostream& operator<<(std::ostream& out, const OpCase& c) { return out << c.name; }
};

void check_op(const OpCase& op, const Target& target);

/// The output and then each gradient, for one seed.
std::vector<std::vector<double>> run_op(const OpCase& op, Context& context);

class OpTest : public testing::TestWithParam<std::tuple<OpCase, Target>> {};

std::string op_test_name(const testing::TestParamInfo<OpTest::ParamType>& info);

#define UNET_TEST_OP(name, cases)                                                                 \
  INSTANTIATE_TEST_SUITE_P(                                                                       \
      name, OpTest, testing::Combine(testing::ValuesIn(cases), testing::ValuesIn(all_targets())), \
      op_test_name)

}  // namespace unet::test
