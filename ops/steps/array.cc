#include "ops/steps/array.h"

#include "graph/step.h"
#include "numeric/convert.h"
#include "ops/elementwise/broadcast.h"
#include "ops/linear/nodes.h"
#include "ops/movement/nodes.h"
#include "ops/normalize/nodes.h"
#include "ops/op.h"

namespace goldref::steps {

Array Array::filled(double value, const Shape& shape) const {
  return {workers(), broadcastTo(workers(), scalarTensor(dtype(), value), shape)};
}

Array Array::as(DType dtype) const {
  if (dtype == tensor_.dtype()) return *this;
  Tensor converted(dtype, shape());
  forEachPart(workers(), tensor_, converted, 1, [](const Source& x, const Sink& y) { convert(x, y); });
  return {workers(), converted};
}

Array Array::transposed(std::initializer_list<int> order) const {
  return {workers(), goldref::transposed(workers(), tensor_, order)};
}

Array Array::slice(int axis, Range range) const {
  if (range.count == length(axis)) return *this;
  const int along = wrapAxis(axis, tensor_.rank());
  const Shape strides = rowMajorStrides(shape());
  Shape kept = shape();
  kept[along] = range.count;
  if (splitAround(shape(), along, along).outer == 1) {
    const void* const first = Source::of(tensor_, range.begin * strides[along]).data;
    return {workers(), Tensor::view(dtype(), kept, first, std::make_shared<Tensor>(tensor_))};
  }
  Tensor part(dtype(), kept);
  gatherStrided(workers(), tensor_, {strides, range.begin * strides[along]}, part);
  return {workers(), part};
}

Array Array::operator[](Index i) const { return slice(0, {i, 1}).reshaped({shape().begin() + 1, shape().end()}); }

Array number(const Workers& workers, double value) { return {workers, scalarTensor(DType::Float64, value)}; }

Array tabulate(const Workers& workers, Index count, FunctionRef<double(Index)> element) {
  Tensor list(DType::Float64, {count});
  for (Index i = 0; i < count; ++i) list.elements<double>()[i] = element(i);
  return {workers, list};
}

Array evaluate(const GraphNode& node, const std::vector<Array>& inputs, const Datapath& datapath) {
  std::vector<Value> values;
  std::vector<TensorInfo> infos;
  for (const Array& input : inputs) infos.push_back(TensorInfo::holding(values.emplace_back(input.tensor())));
  std::vector<const Value*> valueAddresses;
  std::vector<const TensorInfo*> infoAddresses;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    valueAddresses.push_back(&values[i]);
    infoAddresses.push_back(&infos[i]);
  }

  SymbolTable symbols;
  Validation v(infoAddresses, {true}, symbols);
  node.checkTensorAttributes(v);
  const TensorInfo result = v.takeOutputs().front();
  const Shape shape = result.knownShape().value_or(Shape());

  const Tensor& key = inputs[node.keyInput()].tensor();
  const Kernel kernel{.op = node.table().find(key.rank(), key.dtype())->instantiate(node),
                      .slots = {{true, result.dtype, shape}},
                      .makesNothing = elementCount(shape) == 0,
                      .datapath = datapath};
  const Workers& workers = inputs.front().workers();
  Value output;
  kernel.evaluate(valueAddresses, {&output, 1}, workers);
  return {workers, output.tensor()};
}

void setOutput(Operands& io, int output, const Array& result, DType dtype) {
  if (io.hasOutput(output)) io.setOutput(output, result.as(dtype).tensor().reshaped(io.outputShape(output)));
}

Array operator+(const Array& a, const Array& b) { return evaluate(AddNode(), {a, b}); }
Array operator-(const Array& a, const Array& b) { return evaluate(SubNode(), {a, b}); }
Array operator*(const Array& a, const Array& b) { return evaluate(MulNode(), {a, b}); }
Array operator/(const Array& a, const Array& b) { return evaluate(DivNode(), {a, b}); }
Array operator>=(const Array& a, const Array& b) { return evaluate(GreaterOrEqualNode(), {a, b}); }
Array maximum(const Array& a, const Array& b) { return evaluate(MaxNode(), {a, b}); }
Array minimum(const Array& a, const Array& b) { return evaluate(MinNode(), {a, b}); }

Array where(const Array& condition, const Array& then, const Array& otherwise) {
  return evaluate(WhereNode(), {condition, then, otherwise});
}

Array exp(const Array& x) { return evaluate(ExpNode(), {x}); }
Array sqrt(const Array& x) { return evaluate(SqrtNode(), {x}); }
Array tanh(const Array& x) { return evaluate(TanhNode(), {x}); }
Array softmax(const Array& x) { return evaluate(SoftmaxNode(), {x}); }
Array matmul(const Array& a, const Array& b, const Datapath& datapath) {
  return evaluate(MatMulNode(), {a, b}, datapath);
}

Array gemm(const Array& a, const Array& b, const Array& c, const Datapath& datapath) {
  return evaluate(GemmNode(), {a, b, c}, datapath);
}

Array concat(const std::vector<Array>& parts, int axis) {
  ConcatNode node;
  node.axis = axis;
  return evaluate(node, parts);
}

Array stack(const std::vector<Array>& parts) {
  Shape shape = parts.front().shape();
  shape.insert(shape.begin(), std::ssize(parts));
  return concat(parts, 0).reshaped(shape);
}

}  // namespace goldref::steps
