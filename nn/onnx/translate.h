#pragma once

#include <map>
#include <span>
#include <string>

#include "core/trace.h"
#include "nn/layers/module.h"
#include "nn/onnx/onnx_graph.h"

namespace unet {

/// Adds a trace's ops to a graph, whose tensors are N × C × H × W, or with three `spatial_axes`
/// N × C × D × H × W. `values` has the graph's values by their names in the trace: the input at
/// first, and then every result. The parameters are those of `weights`. Throws InputError for an op
/// that has no translation.
void translate(std::span<const TraceNode> nodes, const Module& weights, OnnxGraph& graph,
               std::map<std::string, OnnxGraph::Value>& values, int spatial_axes = 2);

}  // namespace unet
