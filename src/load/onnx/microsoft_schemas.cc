#include "load/onnx/microsoft_schemas.h"

#include <initializer_list>
#include <string>

#include "core/fail.h"
#include "load/onnx/schemas.h"

namespace goldref {
namespace {

using onnx::OpSchema;

constexpr auto kInt = onnx::AttributeProto::INT;
constexpr auto kInts = onnx::AttributeProto::INTS;
constexpr auto kReal = onnx::AttributeProto::FLOAT;
constexpr auto kText = onnx::AttributeProto::STRING;
constexpr auto kOptional = OpSchema::Optional;
constexpr bool kRequired = true;
constexpr const char* kFloat = "tensor(float)";

struct PortRow {
  const char* name;
  const char* type;
  OpSchema::FormalParameterOption option = OpSchema::Single;
};

struct TypeRow {
  const char* variable;
  std::vector<const char*> elements = {"int8", "uint8"};
};

// The loader knows the defaults.
struct AttributeRow {
  const char* name;
  onnx::AttributeProto::AttributeType type;
  bool isRequired = false;
};

OpSchema describe(std::initializer_list<PortRow> inputs, const char* outputType, std::initializer_list<TypeRow> types,
                  std::initializer_list<AttributeRow> attributes = {}) {
  OpSchema op;
  op.SetDomain(std::string(kMicrosoftDomain)).SinceVersion(kMicrosoftOpset).Output(0, "Y", "", outputType);
  for (int i = 0; const PortRow& input : inputs)
    op.Input(i++, input.name, "", input.type, input.option, input.option != OpSchema::Variadic);
  for (const TypeRow& type : types) {
    std::vector<std::string> allowed;
    for (const char* element : type.elements) allowed.push_back(fmt::format("tensor({})", element));
    op.TypeConstraint(type.variable, allowed, "");
  }
  for (const AttributeRow& attribute : attributes) op.Attr(attribute.name, "", attribute.type, attribute.isRequired);
  return op;
}

OpSchema unary(std::initializer_list<AttributeRow> attributes, OpSchema::FormalParameterOption xZeroPoint = kOptional,
               OpSchema::FormalParameterOption yZeroPoint = kOptional) {
  return describe({{"X", "T"},
                   {"x_scale", kFloat},
                   {"x_zero_point", "T", xZeroPoint},
                   {"y_scale", kFloat},
                   {"y_zero_point", "T", yZeroPoint}},
                  "T", {{"T"}}, attributes);
}

OpSchema binary() {
  return describe({{"A", "T"},
                   {"A_scale", kFloat},
                   {"A_zero_point", "T", kOptional},
                   {"B", "T"},
                   {"B_scale", kFloat},
                   {"B_zero_point", "T", kOptional},
                   {"C_scale", kFloat},
                   {"C_zero_point", "T", kOptional}},
                  "T", {{"T"}});
}

OpSchema quantize() {
  return describe({{"x", "T1"}, {"y_scale", "T1"}, {"y_zero_point", "T2", kOptional}}, "T2",
                  {{"T1", {"float16", "float"}}, {"T2", {"int4", "uint4", "int8", "uint8", "int16", "uint16"}}},
                  {{"axis", kInt}});
}

OpSchema dequantize() {
  return describe(
      {{"x", "T1"}, {"x_scale", "T2"}, {"x_zero_point", "T1", kOptional}}, "T2",
      {{"T1", {"int4", "uint4", "int8", "uint8", "int16", "uint16", "int32"}}, {"T2", {"float16", "float"}}},
      {{"axis", kInt}});
}

OpSchema gemm() {
  return describe({{"A", "TA"},
                   {"a_scale", kFloat},
                   {"a_zero_point", "TA"},
                   {"B", "TB"},
                   {"b_scale", kFloat},
                   {"b_zero_point", "TB"},
                   {"C", "tensor(int32)", kOptional},
                   {"y_scale", kFloat, kOptional},
                   {"y_zero_point", "TYZ", kOptional}},
                  "TY", {{"TA"}, {"TB"}, {"TYZ"}, {"TY", {"float", "int8", "uint8"}}},
                  {{"alpha", kReal}, {"transA", kInt}, {"transB", kInt}});
}

OpSchema dynamicQuantizeMatMul() {
  return describe(
      {{"A", kFloat}, {"B", "T"}, {"b_scale", kFloat}, {"b_zero_point", "T", kOptional}, {"bias", kFloat, kOptional}},
      kFloat, {{"T"}});
}

OpSchema matMulIntegerToFloat() {
  return describe({{"A", "T1"},
                   {"B", "T2"},
                   {"a_scale", "T3"},
                   {"b_scale", "T3"},
                   {"a_zero_point", "T1", kOptional},
                   {"b_zero_point", "T2", kOptional},
                   {"bias", "T3", kOptional}},
                  "T3", {{"T1"}, {"T2"}, {"T3", {"float16", "float"}}});
}

OpSchema matMulNBits() {
  return describe({{"A", "T1"},
                   {"B", "tensor(uint8)"},
                   {"scales", "T1"},
                   {"zero_points", "T3", kOptional},
                   {"g_idx", "tensor(int32)", kOptional},
                   {"bias", "T1", kOptional}},
                  "T1", {{"T1", {"float16", "bfloat16", "float"}}, {"T3", {"uint8", "float16", "bfloat16", "float"}}},
                  {{"K", kInt, kRequired},
                   {"N", kInt, kRequired},
                   {"block_size", kInt, kRequired},
                   {"bits", kInt},
                   {"accuracy_level", kInt},
                   {"weight_prepacked", kInt}});
}

OpSchema averagePool() {
  return unary({{"kernel_shape", kInts, kRequired},
                {"auto_pad", kText},
                {"pads", kInts},
                {"strides", kInts},
                {"ceil_mode", kInt},
                {"count_include_pad", kInt},
                {"channels_last", kInt}});
}

OpSchema concat() {
  return describe({{"Y_scale", kFloat}, {"Y_zero_point", "T"}, {"inputs", "TV", OpSchema::Variadic}}, "T",
                  {{"T"}, {"TV", {"int8", "uint8", "float"}}}, {{"axis", kInt, kRequired}});
}

OpSchema where() {
  return describe({{"condition", "tensor(bool)"},
                   {"X", "T"},
                   {"x_scale", kFloat},
                   {"x_zero_point", "T"},
                   {"Y", "T"},
                   {"y_scale", kFloat},
                   {"y_zero_point", "T"},
                   {"z_scale", kFloat},
                   {"z_zero_point", "T"}},
                  "T", {{"T"}});
}

OpSchema globalAveragePool() { return unary({{"channels_last", kInt}}, OpSchema::Single, OpSchema::Single); }
OpSchema leakyRelu() { return unary({{"alpha", kReal}}); }
OpSchema sigmoid() { return unary({}); }
OpSchema softmax() { return unary({{"axis", kInt}, {"opset", kInt, kRequired}}, kOptional, OpSchema::Single); }

}  // namespace

std::map<std::string_view, OpSchema (*)()> microsoftSchemas() {
  return {
      {"DequantizeLinear", dequantize},
      {"DynamicQuantizeMatMul", dynamicQuantizeMatMul},
      {"MatMulIntegerToFloat", matMulIntegerToFloat},
      {"MatMulNBits", matMulNBits},
      {"QGemm", gemm},
      {"QLinearAdd", binary},
      {"QLinearAveragePool", averagePool},
      {"QLinearConcat", concat},
      {"QLinearGlobalAveragePool", globalAveragePool},
      {"QLinearLeakyRelu", leakyRelu},
      {"QLinearMul", binary},
      {"QLinearSigmoid", sigmoid},
      {"QLinearSoftmax", softmax},
      {"QLinearWhere", where},
      {"QuantizeLinear", quantize},
  };
}

}  // namespace goldref
