// The steps that compound operators are written in. Each is another operator's node, so it rounds as that one does.
#pragma once

#include <initializer_list>
#include <vector>

#include "graph/node.h"
#include "graph/operands.h"

namespace goldref::steps {

// A tensor, and the threads that compute with it.
class Array {
 public:
  Array(const Workers& workers, Tensor tensor) : workers_(&workers), tensor_(std::move(tensor)) {}
  Array(const Operands& io, int input) : Array(io.workers(), io.input(input)) {}

  [[nodiscard]] const Workers& workers() const { return *workers_; }
  [[nodiscard]] const Tensor& tensor() const { return tensor_; }
  [[nodiscard]] DType dtype() const { return tensor_.dtype(); }
  [[nodiscard]] const Shape& shape() const { return tensor_.shape(); }
  [[nodiscard]] Index length(int axis) const { return shape()[wrapAxis(axis, tensor_.rank())]; }

  // A new array of this one's dtype.
  [[nodiscard]] Array filled(double value, const Shape& shape = {}) const;

  [[nodiscard]] Array as(DType dtype) const;
  [[nodiscard]] Array atLeastFloat32() const { return as(dtype() == DType::Float64 ? dtype() : DType::Float32); }
  [[nodiscard]] Array serial() const { return {Workers::callerOnly(), tensor_}; }
  [[nodiscard]] Array reshaped(Shape shape) const { return {workers(), tensor_.reshaped(std::move(shape))}; }
  [[nodiscard]] Array transposed(std::initializer_list<int> order) const;

  // Shares the elements if they are consecutive.
  [[nodiscard]] Array slice(int axis, Range range) const;

  // Without the first axis.
  [[nodiscard]] Array operator[](Index i) const;

 private:
  const Workers* workers_;
  Tensor tensor_;
};

// In float64, of rank 0.
Array number(const Workers& workers, double value);

// A float64 list of element(0) to element(count - 1).
Array tabulate(const Workers& workers, Index count, FunctionRef<double(Index)> element);

// Checks a node of one output against the inputs, and evaluates it.
Array evaluate(const GraphNode& node, const std::vector<Array>& inputs, const Datapath& datapath = {});

// Narrows a result to the output's dtype, unless that output is left out.
void setOutput(Operands& io, int output, const Array& result, DType dtype);

// These broadcast.
Array operator+(const Array& a, const Array& b);
Array operator-(const Array& a, const Array& b);
Array operator*(const Array& a, const Array& b);
Array operator/(const Array& a, const Array& b);
Array operator>=(const Array& a, const Array& b);
Array maximum(const Array& a, const Array& b);
Array minimum(const Array& a, const Array& b);
Array where(const Array& condition, const Array& then, const Array& otherwise);

// A number is first rounded to the array's dtype.
inline Array operator+(const Array& a, double b) { return a + a.filled(b); }
inline Array operator-(const Array& a, double b) { return a - a.filled(b); }
inline Array operator-(double a, const Array& b) { return b.filled(a) - b; }
inline Array operator*(double a, const Array& b) { return b.filled(a) * b; }
inline Array operator/(double a, const Array& b) { return b.filled(a) / b; }
inline Array operator/(const Array& a, double b) { return a / a.filled(b); }
inline Array operator>=(const Array& a, double b) { return a >= a.filled(b); }
inline Array maximum(const Array& a, double b) { return maximum(a, a.filled(b)); }
inline Array minimum(const Array& a, double b) { return minimum(a, a.filled(b)); }
inline Array clamp(const Array& x, double low, double high) { return minimum(maximum(x, low), high); }

Array exp(const Array& x);
Array sqrt(const Array& x);
Array tanh(const Array& x);

// Along the last axis.
Array softmax(const Array& x);

Array matmul(const Array& a, const Array& b, const Datapath& datapath);

// a b + c.
Array gemm(const Array& a, const Array& b, const Array& c, const Datapath& datapath);

Array concat(const std::vector<Array>& parts, int axis);

// Along a new first axis. There must be a part.
Array stack(const std::vector<Array>& parts);

}  // namespace goldref::steps
