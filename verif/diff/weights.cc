#include "verif/diff/weights.h"

#include <algorithm>
#include <cmath>

#include "ops/elementwise/nodes.h"
#include "ops/linear/nodes.h"
#include "ops/normalize/nodes.h"
#include "ops/quantize/nodes.h"
#include "ops/window/nodes.h"
#include "verif/diff/kinds.h"
#include "verif/judge/disturbance.h"

namespace goldref {
namespace {

constexpr double kNearest = 0.51;  // in steps
constexpr double kNeighbour = 0.99;
constexpr double kFloat16Clip = 1e4;  // where converters clip constants that are meant to be huge
constexpr Index kProbedElements = 2048;

// The scales and zero points of a quantized node are part of its operands' codings.
bool isOperand(const Site& site, int port) {
  const GraphNode* const node = site.node.get();
  if (const auto* const product = dynamic_cast<const QuantizedProductNode*>(node))
    return port == product->a.codes || port == product->b.codes || port == product->bias;
  if (const auto* const plain = dynamic_cast<const QLinearNode*>(node))
    return std::ranges::contains(plain->operands, port, &QuantizedPorts::codes);
  return port == 0 || dynamic_cast<const LinearQuantizerNode*>(node) == nullptr;
}

// A constant may be converted and moved before it is used, and is then as coarse as the narrowest tensor on the way.
// Returns false if it is computed.
bool takeFormatOfSource(const Replay& replay, ValueId id, Reading& reading) {
  for (bool isMoved = false;;) {
    const Site& site = replay.siteOf(id);
    if (site.origin.op.empty() || site.inputs.empty()) return true;
    const std::optional<ValueId> converted = convertedValueOf(replay, id);
    if (!converted && !isExact(site)) return false;
    isMoved = isMoved || !converted;
    id = converted.value_or(site.inputs[0].value);
    if (id == kLeftOut || !replay.isConstant(id) || !kRealTypes.contains(replay.info(id).dtype)) return true;
    const DType dtype = replay.info(id).dtype;
    if (reading.coding) continue;
    if (std::optional<Coding> coding = codingReadBy(replay, site, 0, {})) {
      if (isMoved && coding->scale.size() > 1) coding = {scalarTensor(DType::Float32, largestMagnitude(coding->scale))};
      const double relative = reading.format.epsilon;
      reading.format = formatOfCodes(*coding, dtype, reading.numbers.shape(), replay.workers());
      reading.format.relative += relative;
      if (isMoved) reading.format.range.reset();
      reading.coding = coding;
    } else if (Margin::inUnitsOf(dtype).epsilon > reading.format.epsilon) {
      reading.format = readingOf(Tensor(dtype, {}), std::nullopt, replay.workers()).format;
    }
  }
}

Margin marginOf(const Weights& a, const Weights& b, double slack) {
  const Margin& ofA = a.reading.format;
  Margin margin = b.reading.format;
  margin.units = b.reading.coding ? kNearest : 1;
  margin.relative = std::max(margin.relative, ofA.epsilon + ofA.relative);
  if (slack > 0) margin.relative += 4 * slack;
  // A folded bias is a difference, and may be much smaller than its terms.
  if (slack > 0 && a.stored.rank() == 1) margin.absolute += 4 * slack * largestMagnitude(a.reading.numbers);
  if (ofA.step && a.reading.coding != b.reading.coding)
    margin.absolute += (b.reading.coding ? 0.4 : kNearest) * largestMagnitude(*ofA.step);
  if (!b.reading.coding && margin.range) {
    margin.absolute += margin.leastUnit;  // converters keep tiny numbers from becoming 0
    const double end = std::min(margin.largest, kFloat16Clip);
    margin.range = {scalarTensor(DType::Float32, -end), scalarTensor(DType::Float32, end)};
  }
  return margin;
}

Tensor headOf(const Tensor& tensor) {
  return Tensor::view(tensor.dtype(), {std::min(tensor.size(), kProbedElements)}, tensor.data());
}

WeightPair compare(const Weights& a, const Weights& b, double slack, const Workers& workers, bool needsPicture) {
  Margin margin = marginOf(a, b, slack);
  const Tensor& actual = b.reading.numbers;
  WeightPair pair{};
  Tensor expected;
  double least = HUGE_VAL;
  for (const Arrangement& arrangement : arrangementsOf(a.stored.shape(), actual.shape(), Reordering::Any)) {
    // Between equal shapes, a transposition is the layout of a matrix, or else a fault.
    if (expected.data() != nullptr && a.stored.shape() == actual.shape() && kindOf(*a.site) != "MatMul") break;
    const Tensor arranged = arrangement.toSecond(a.reading.numbers, workers);
    const double distance = sumsOf(workers, headOf(arranged), headOf(actual)).errorSquares;
    if (expected.data() != nullptr && !(distance < least / 4)) continue;
    least = distance;
    expected = arranged;
    pair.arrangement = arrangement;
    if (distance <= 0.01 * sumsOf(workers, headOf(actual), headOf(actual)).aSquares) break;
  }
  const Comparison comparison{workers, expected, actual, margin};
  Errors errors = errorsOf(comparison);
  // A quantizer that does not round to nearest shows that all over.
  if (b.reading.coding && actual.size() >= 64 && errors.wrong > actual.size() / 16 && errors.largestShare < 2) {
    margin.units = kNeighbour;
    errors = errorsOf(comparison);
  }
  pair.sums = errors.sums;
  if (!errors.passes()) pair.change = needsPicture ? pictureOf(comparison) : Picture();
  return pair;
}

Tensor numbersAlong(const Tensor& vector, int rank, int axis) {
  Shape shape(rank, 1);
  shape[axis] = vector.size();
  return vector.reshaped(shape);
}

// The axis of the weights that runs along the output's channels.
std::optional<int> channelAxisOf(const Replay& replay, const Site& site) {
  if (site.origin.op == "Conv") return 0;
  const auto* const transposed = dynamic_cast<const ConvTransposeNode*>(site.node.get());
  if (transposed != nullptr && transposed->groups == 1) return 1;
  const auto* const gemm = dynamic_cast<const GemmNode*>(site.node.get());
  const bool hasColumnsAsChannels = gemm != nullptr && replay.info(site.outputs[0].value).mayHaveRank(2);
  return hasColumnsAsChannels && gemm->beta == 1 ? std::optional(gemm->transposeB ? 0 : 1) : std::nullopt;
}

// y = (w x + b - mean) f + shift, with f = scale / sqrt(variance + epsilon).
void fold(const Replay& replay, const Site& norm, Site& product, int axis, Values& values) {
  const Workers& workers = replay.workers();
  const auto evaluate = [&](const GraphNode& node, const Tensor& x, const Tensor& y) {
    return evaluateAlone(node, {inType(x, DType::Float64, workers), inType(y, DType::Float64, workers)}, workers);
  };
  const auto at = [&](const Site& site, int port) { return replay.known(site.inputs[port].value).tensor(); };
  const Tensor epsilon = scalarTensor(DType::Float64, dynamic_cast<const BatchNormNode&>(*norm.node).epsilon);
  const Tensor factors =
      evaluate(DivNode(), at(norm, 1), evaluateAlone(SqrtNode(), {evaluate(AddNode(), at(norm, 4), epsilon)}, workers));
  product.inputs.resize(3);
  const Tensor bias = product.inputs[2].value == kLeftOut ? scalarTensor(DType::Float64, 0) : at(product, 2);
  const Tensor shift =
      evaluate(AddNode(), evaluate(MulNode(), evaluate(SubNode(), bias, at(norm, 3)), factors), at(norm, 2));
  const Tensor weights = at(product, 1);
  const Tensor along = numbersAlong(inType(factors, weights.dtype(), workers), weights.rank(), axis);
  values[product.inputs[1].value] = evaluateAlone(MulNode(), {weights, along}, workers);
  product.inputs[2].value = norm.inputs[2].value;
  values[product.inputs[2].value] = inType(shift, weights.dtype(), workers);
  product.outputs[0].value = norm.outputs[0].value;
}

}  // namespace

std::vector<Weights> weightsOf(const Replay& replay, const Region& region, const Values& values) {
  std::vector<Weights> found;
  for (const Site& site : region.sites) {
    for (int port = 0; port < std::ssize(site.inputs) && !site.hasSubgraphs; ++port) {
      const ValueId id = site.inputs[port].value;
      if (id == kLeftOut || !replay.isConstant(id) || !isOperand(site, port) ||
          std::ranges::contains(found, id, &Weights::id))
        continue;
      const Value value = values.contains(id) ? values.at(id) : replay.known(id);
      if (!hasNumbers(value) || value.tensor().size() == 0) continue;
      std::optional<Coding> coding = codingReadBy(replay, site, port, values);
      if (!coding && isExact(site)) coding = codingOf(replay, id, values);
      Reading reading = readingOf(value.tensor(), coding, replay.workers());
      const bool isStored = takeFormatOfSource(replay, id, reading);
      if (reading.isReal() || bytesOf(value.tensor().dtype()) == 1)
        found.push_back({&site, id, value.tensor(), std::move(reading), coding, isStored});
    }
  }
  return found;
}

std::vector<WeightPair> pairWeights(const std::vector<Weights>& a, const std::vector<Weights>& b, double slack,
                                    const Workers& workers) {
  std::vector<WeightPair> pairs;
  const auto pairAll = [&](bool mustBeOfOneKind, bool mayDiffer) {
    for (std::size_t j = 0; j < b.size(); ++j) {
      for (std::size_t i = 0; i < a.size() && !std::ranges::contains(pairs, j, &WeightPair::b); ++i) {
        if (a[i].stored.size() != b[j].stored.size() || !a[i].reading.isReal() || !b[j].reading.isReal() ||
            std::ranges::contains(pairs, i, &WeightPair::a) ||
            (kindOf(*a[i].site) == kindOf(*b[j].site)) != mustBeOfOneKind)
          continue;
        if (mayDiffer && !b[j].isStored) continue;
        WeightPair pair = compare(a[i], b[j], slack, workers, mayDiffer);
        pair.a = i;
        pair.b = j;
        if (mayDiffer || !pair.change) pairs.push_back(std::move(pair));
      }
    }
  };
  for (const bool mayDiffer : {false, true}) {
    for (const bool isOfOneKind : {true, false}) pairAll(isOfOneKind, mayDiffer);
  }
  return pairs;
}

bool foldBatchNorms(const Replay& replay, Region& region, Values& values) {
  const auto usesOf = [&](ValueId id) {
    Index uses = id == region.output ? 1 : 0;
    for (const Site& site : region.sites) uses += std::ranges::count(site.inputs, id, &Port::value);
    return uses;
  };
  const auto hasOwnConstants = [&](const Site& site) {
    const std::vector<ValueId> inputs = valuesAt(site.inputs);
    return std::all_of(inputs.begin() + 1, inputs.end(), [&](ValueId id) { return replay.isConstant(id); }) &&
           usesOf(inputs[1]) == 1 && usesOf(inputs.size() > 2 ? inputs[2] : inputs[1]) == 1;
  };
  const std::size_t before = region.sites.size();
  for (auto norm = region.sites.begin(); norm != region.sites.end();) {
    const auto* const node = dynamic_cast<const BatchNormNode*>(norm->node.get());
    const auto makesInput = [&](const Site& site) { return site.outputs[0].value == norm->inputs[0].value; };
    const bool isPlain = node != nullptr && !node->isTraining && !node->isPerActivation;
    const auto product = isPlain ? std::find_if(region.sites.begin(), norm, makesInput) : norm;
    const std::optional<int> axis = product != norm ? channelAxisOf(replay, *product) : std::nullopt;
    if (axis && usesOf(norm->inputs[0].value) == 1 && hasOwnConstants(*norm) && hasOwnConstants(*product)) {
      fold(replay, *norm, *product, *axis, values);
      norm = region.sites.erase(norm);
    } else {
      ++norm;
    }
  }
  return region.sites.size() < before;
}

}  // namespace goldref
