// What the node set can do that no ONNX model reaches.
#include <doctest/doctest.h>

#include <cmath>

#include "core/strided.h"
#include "graph/executor.h"
#include "io/hash.h"
#include "io/random_values.h"
#include "ops/boundary/nodes.h"
#include "ops/window/nodes.h"

namespace goldref {
namespace {

template <class Node>
std::vector<Tensor> evaluate(const Node& node, const std::vector<Tensor>& inputs, int outputs = 1) {
  Graph graph;
  Site site{{}, std::make_shared<Node>(node), {}, {}};
  for (const Tensor& input : inputs) {
    auto constant = std::make_shared<ConstNode>();
    constant->value = input;
    graph.sites.push_back({{}, constant, {}, {site.inputs.emplace_back(Port{graph.addValue()})}});
  }
  for (int i = 0; i < outputs; ++i)
    graph.outputs.push_back({{}, site.outputs.emplace_back(Port{graph.addValue()}).value});
  graph.sites.push_back(site);
  std::vector<Tensor> results;
  for (const NamedValue& output : Executor(std::move(graph), 2).run({}, {}).outputs)
    results.push_back(output.value.tensor());
  return results;
}

Tensor channelsLast(const Tensor& tensor) { return transposed(Workers::callerOnly(), tensor, std::array{0, 2, 3, 1}); }

void checkSame(const Tensor& actual, const Tensor& expected) {
  CHECK(actual.shape() == expected.shape());
  CHECK(hashOf(actual) == hashOf(expected));
}

Window someWindow() { return {.kernel = {3, 2}, .strides = {2, 1}, .dilations = {1, 2}, .pads = {1, 0, 2, 1}}; }

TEST_CASE("a convolution gives the same elements with its channels last") {
  for (const DType dtype : kFloatTypes.list()) {
    for (const Index groups : {1, 2, 6}) {
      const Tensor x = randomTensor(dtype, {2, 6, 9, 11}, 1, 0);
      Tensor w = randomTensor(dtype, {12, 6 / groups, 3, 2}, 1, 1);
      if (dtype == DType::Float32) w.elements<float>()[0] = HUGE_VALF;  // meets the padding
      const Tensor bias = randomTensor(dtype, {12}, 1, 2);
      ConvNode node;
      node.window = someWindow();
      node.groups = groups;
      const Tensor expected = channelsLast(evaluate(node, {x, w, bias})[0]);
      node.window.layout = ChannelAxis::Last;
      checkSame(evaluate(node, {channelsLast(x), channelsLast(w), bias})[0], expected);
    }
  }
}

TEST_CASE("a transposed convolution gives the same elements with its channels last") {
  for (const Index groups : {1, 2, 6}) {
    const Tensor x = randomTensor(DType::Float32, {2, 6, 9, 11}, 1, 0);
    Tensor w = randomTensor(DType::Float32, {6, 2, 3, 2}, 1, 1);
    w.elements<float>()[0] = HUGE_VALF;
    const Tensor bias = randomTensor(DType::Float32, {2 * groups}, 1, 2);
    ConvTransposeNode node;
    node.window = someWindow();
    node.window.strides[1] = groups;
    node.groups = groups;
    const Tensor expected = channelsLast(evaluate(node, {x, w, bias})[0]);
    node.window.layout = ChannelAxis::Last;
    checkSame(evaluate(node, {channelsLast(x), channelsLast(w), bias})[0], expected);
  }
}

TEST_CASE_TEMPLATE("a pool gives the same elements with its channels last", Node, MaxPoolNode, AveragePoolNode,
                   LpPoolNode) {
  const Tensor x = randomTensor(DType::Float32, {2, 5, 9, 11}, 1, 0);
  Node node;
  node.window = someWindow();
  const Tensor expected = channelsLast(evaluate(node, {x})[0]);
  node.window.layout = ChannelAxis::Last;
  checkSame(evaluate(node, {channelsLast(x)})[0], expected);
}

TEST_CASE("Identity passes on many tensors") {
  const std::vector inputs{randomTensor(DType::Int4, {3}, 1, 0), randomTensor(DType::String, {2, 2}, 1, 1)};
  const std::vector outputs = evaluate(IdentityNode(), inputs, 2);
  checkSame(outputs[0], inputs[0]);
  checkSame(outputs[1], inputs[1]);
}

}  // namespace
}  // namespace goldref
