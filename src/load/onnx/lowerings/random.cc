#include <bit>

#include "load/onnx/lowerings.h"
#include "ops/random/nodes.h"

namespace goldref {
namespace {

// Names are unique, so nodes without a seed draw different numbers.
RandomStream unseededStream(const NodeReader& r) { return RandomStream::named(r.outputName(0)); }

RandomStream readStream(NodeReader& r) {
  const std::optional<double> seed = r.real("seed");
  return seed ? RandomStream(std::bit_cast<std::uint32_t>(static_cast<float>(*seed))) : unseededStream(r);
}

std::optional<DType> readDType(NodeReader& r) {
  const std::optional<Index> code = r.integer("dtype");
  return code ? std::optional(dtypeOfOnnx(*code, "attribute 'dtype'")) : std::nullopt;
}

void readFill(NodeReader& r, RandomFillNode& node) {
  node.stream = readStream(r);
  node.shape = r.integers("shape");
  node.dtype = readDType(r);
}

void readUniform(NodeReader& r, RandomUniformNode& node) {
  readFill(r, node);
  node.low = r.real("low").value_or(node.low);
  node.high = r.real("high").value_or(node.high);
}

void readNormal(NodeReader& r, RandomNormalNode& node) {
  readFill(r, node);
  node.mean = r.real("mean").value_or(node.mean);
  node.deviation = r.real("scale").value_or(node.deviation);
}

void readBernoulli(NodeReader& r, BernoulliNode& node) {
  node.stream = readStream(r);
  node.dtype = readDType(r);
}

void readMultinomial(NodeReader& r, MultinomialNode& node) {
  node.stream = readStream(r);
  node.dtype = readDType(r).value_or(node.dtype);
  node.sampleCount = r.integer("sample_size").value_or(node.sampleCount);
}

void readDropout(NodeReader& r, DropoutNode& node) {
  const std::optional<Index> seed = r.integer("seed");
  node.stream = seed ? RandomStream(*seed) : unseededStream(r);
  node.ratio = r.real("ratio").value_or(node.ratio);
  node.isTraining = !r.flag("is_test", true);
  node.isMaskBool = r.version() >= 10;
}

}  // namespace

std::vector<Lowering> randomLowerings() {
  return {
      row<BernoulliNode, readBernoulli>("Bernoulli"),           row<DropoutNode, readDropout>("Dropout"),
      row<MultinomialNode, readMultinomial>("Multinomial"),     row<RandomNormalNode, readNormal>("RandomNormal"),
      row<RandomNormalNode, readNormal>("RandomNormalLike"),    row<RandomUniformNode, readUniform>("RandomUniform"),
      row<RandomUniformNode, readUniform>("RandomUniformLike"),
  };
}

}  // namespace goldref
