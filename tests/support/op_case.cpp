#include "tests/support/op_case.h"

#include <algorithm>
#include <cmath>

#include "core/tape.h"

namespace unet::test {
namespace {

Array with_relu(Array array, bool relu) {
  for (double& value : array.values) value = relu ? std::max(value, 0.0) : value;
  return array;
}

/// The inputs as the device has them, so that the reference starts from the same numbers.
struct Uploaded {
  Tensors tensors;
  Arrays arrays;

  Uploaded(Context& context, const OpCase& op) {
    for (const OpInput& input : op.inputs) {
      const bool narrow = input.kind == OpInput::kActivation || input.kind == OpInput::kFilter;
      const DType dtype = narrow ? context.activation_dtype() : DType::kF32;
      const int64_t rows = input.kind == OpInput::kFilter ? padded(input.values.shape.n) : 0;
      arrays.push_back(input.values.rounded(dtype));
      Tensor& tensor = tensors.emplace_back(upload(context, input.values, dtype, rows));
      if (input.kind == OpInput::kConstant) continue;
      tensor.set_gradient(std::make_shared<Gradient>(
          Gradient{tensor.shape(), input.kind == OpInput::kActivation ? dtype : DType::kF32}));
    }
  }

  /// Returns the output.
  Tensor forward_and_backward(const OpCase& op, const Array& seed) const {
    Context& context = tensors[0].context();
    const ModeScope mode(context, op.mode);
    Tape tape(context);
    Tensor output = op.run(tensors);
    tape.backward(output, upload(context, seed, output.dtype()));
    return output;
  }

  Array gradient(size_t input) const {
    return download(tensors[input].gradient()->value, arrays[input].shape.n);
  }
};

/// Random, but zero where rounding could put the output on the other side of the ReLU's kink.
Array draw_seed(const OpCase& op, const Array& linear, double tolerance, DType dtype) {
  Array seed = Array::normal(linear.shape, 1000).rounded(dtype);
  double largest = 0;
  for (const double value : linear.values) largest = std::max(largest, std::abs(value));
  for (size_t i = 0; i < seed.values.size(); ++i) {
    if (op.relu && std::abs(linear.values[i]) < (tolerance + 1e-4) * largest) seed.values[i] = 0;
  }
  return seed;
}

/// The error along a random direction is a sample of the whole gradient's error, in the 2-norm.
void check_by_differences(const OpCase& op, const Arrays& inputs, size_t input, const Array& seed,
                          const Array& gradient, double tolerance) {
  constexpr double kStep = 1e-6;
  for (uint64_t trial = 0; trial < 3; ++trial) {
    const Array direction = Array::normal(gradient.shape, 2000 + trial);
    const auto objective = [&](double step) {
      Arrays moved = inputs;
      moved[input] = add(inputs[input], direction, step);
      return dot(with_relu(op.reference(moved), op.relu), seed);
    };
    EXPECT_NEAR(dot(gradient, direction), (objective(kStep) - objective(-kStep)) / (2 * kStep),
                2 * tolerance * norm(gradient) + 1e-7);
  }
}

}  // namespace

OpInput activation(Shape shape, uint64_t seed) {
  return {OpInput::kActivation, Array::normal(shape, seed)};
}

OpInput vector_of(int64_t length, uint64_t seed) {
  return {OpInput::kVector, Array::normal(Shape::vector(length), seed)};
}

void check_op(const OpCase& op, const Target& target) {
  // A fused op rounds up to three times on a GPU.
  const double tolerance = std::max(op.fp32_tolerance, 3 * target.rounding());
  const std::unique_ptr<Context> context = target.open(op.device);
  Context plan(Device::plan(target.device.backend(), op.device), {target.precision});
  {
    const Uploaded inputs(*context, op);
    const Array linear = op.reference(inputs.arrays);
    const Array seed = draw_seed(op, linear, tolerance, context->activation_dtype());
    const Array output = download(inputs.forward_and_backward(op, seed));
    EXPECT_LE(relative_error(output, with_relu(linear, op.relu)), tolerance);

    Uploaded(plan, op).forward_and_backward(op, seed);
    EXPECT_EQ(plan.device().work(), context->device().work());
    EXPECT_EQ(plan.device().allocator().peak(), context->device().allocator().peak());

    {  // With no tape, an op may fuse more.
      const ModeScope mode(*context, op.mode);
      EXPECT_LE(relative_error(download(op.run(inputs.tensors)), with_relu(linear, op.relu)),
                tolerance);
    }

    Arrays first(op.inputs.size());
    for (size_t i = 0; i < op.inputs.size(); ++i) {
      if (op.inputs[i].kind == OpInput::kConstant) continue;
      SCOPED_TRACE("the gradient of input " + std::to_string(i));
      first[i] = inputs.gradient(i);
      check_by_differences(op, inputs.arrays, i, seed, first[i], tolerance);
    }

    EXPECT_EQ(download(inputs.forward_and_backward(op, seed)).values, output.values);
    for (size_t i = 0; i < op.inputs.size(); ++i) {
      if (op.inputs[i].kind == OpInput::kConstant) continue;
      EXPECT_LE(relative_error(inputs.gradient(i), add(first[i], first[i])), tolerance)
          << "adding to the gradient of input " << i;
    }
  }
  context->device().allocator().verify();
}

std::vector<std::vector<double>> run_op(const OpCase& op, Context& context) {
  const Uploaded inputs(context, op);
  const Array seed = Array::normal(op.run(inputs.tensors).shape(), 1000);
  std::vector<std::vector<double>> results{download(inputs.forward_and_backward(op, seed)).values};
  for (size_t i = 0; i < op.inputs.size(); ++i) {
    if (op.inputs[i].kind != OpInput::kConstant) results.push_back(inputs.gradient(i).values);
  }
  return results;
}

std::string op_test_name(const testing::TestParamInfo<OpTest::ParamType>& info) {
  return std::get<OpCase>(info.param).name + "_" + std::get<Target>(info.param).name();
}

TEST_P(OpTest, MatchesReference) {
  check_op(std::get<OpCase>(GetParam()), std::get<Target>(GetParam()));
}

}  // namespace unet::test
