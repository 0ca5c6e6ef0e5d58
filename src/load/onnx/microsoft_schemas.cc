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
constexpr auto kReals = onnx::AttributeProto::FLOATS;
constexpr auto kTexts = onnx::AttributeProto::STRINGS;
constexpr auto kText = onnx::AttributeProto::STRING;
constexpr auto kOptional = OpSchema::Optional;
constexpr bool kRequired = true;
constexpr const char* kFloat = "tensor(float)";
constexpr const char* kInt32 = "tensor(int32)";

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
                   {"C", kInt32, kOptional},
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
                   {"g_idx", kInt32, kOptional},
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

OpSchema withOutputs(OpSchema op, std::initializer_list<PortRow> outputs) {
  for (int i = 0; const PortRow& output : outputs) op.Output(i++, output.name, "", output.type, output.option);
  return op;
}

TypeRow floats(const char* variable = "T") { return {variable, {"float16", "bfloat16", "float", "double"}}; }
TypeRow floatsUpTo32Bits() { return {"T", {"float16", "bfloat16", "float"}}; }

OpSchema fusedConv() {
  return describe({{"X", "T"}, {"W", "T"}, {"B", "T", kOptional}, {"Z", "T", kOptional}}, "T",
                  {{"T", {"float16", "float", "double"}}},
                  {{"activation", kText},
                   {"activation_params", kReals},
                   {"auto_pad", kText},
                   {"dilations", kInts},
                   {"group", kInt},
                   {"kernel_shape", kInts},
                   {"pads", kInts},
                   {"strides", kInts}});
}

OpSchema fusedGemm() {
  return describe({{"A", "T"}, {"B", "T"}, {"C", "T", kOptional}}, "T",
                  {{"T", {"float16", "float", "double", "int32", "int64", "uint32", "uint64"}}},
                  {{"activation", kText},
                   {"activation_alpha", kReal},
                   {"activation_beta", kReal},
                   {"activation_gamma", kReal},
                   {"alpha", kReal},
                   {"beta", kReal},
                   {"transA", kInt},
                   {"transB", kInt}});
}

OpSchema fusedMatMul() {
  return describe({{"A", "T"}, {"B", "T"}}, "T", {floats()},
                  {{"alpha", kReal}, {"transA", kInt}, {"transB", kInt}, {"transBatchA", kInt}, {"transBatchB", kInt}});
}

OpSchema biasGelu() { return describe({{"A", "T"}, {"B", "T"}}, "T", {floats()}); }
OpSchema fastGelu() { return describe({{"X", "T"}, {"bias", "T", kOptional}}, "T", {floats()}); }
OpSchema gelu() { return describe({{"X", "T"}}, "T", {floats()}); }
OpSchema quickGelu() { return describe({{"X", "T"}}, "T", {floats()}, {{"alpha", kReal}}); }

OpSchema skipNormOf(std::initializer_list<PortRow> inputs) {
  return withOutputs(describe(inputs, "T", {floatsUpTo32Bits()}, {{"epsilon", kReal}}),
                     {{"output", "T"},
                      {"mean", kFloat, kOptional},
                      {"inv_std_var", kFloat, kOptional},
                      {"input_skip_bias_sum", "T", kOptional}});
}

OpSchema skipNorm() {
  return skipNormOf(
      {{"input", "T"}, {"skip", "T"}, {"gamma", "T"}, {"beta", "T", kOptional}, {"bias", "T", kOptional}});
}

OpSchema skipSimplifiedNorm() {
  return skipNormOf({{"input", "T"}, {"skip", "T"}, {"gamma", "T"}, {"bias", "T", kOptional}});
}

OpSchema embedNorm() {
  return withOutputs(describe({{"input_ids", kInt32},
                               {"segment_ids", kInt32, kOptional},
                               {"word_embedding", "T"},
                               {"position_embedding", "T"},
                               {"segment_embedding", "T", kOptional},
                               {"gamma", "T"},
                               {"beta", "T"},
                               {"mask", kInt32, kOptional},
                               {"position_ids", kInt32, kOptional}},
                              "T", {{"T", {"float16", "float"}}}, {{"epsilon", kReal}, {"mask_index_type", kInt}}),
                     {{"output", "T"}, {"mask_index", kInt32, kOptional}, {"embedding_sum", "T", kOptional}});
}

OpSchema attention() {
  return withOutputs(describe({{"input", "T"},
                               {"weights", "T"},
                               {"bias", "T", kOptional},
                               {"mask_index", kInt32, kOptional},
                               {"past", "T", kOptional},
                               {"attention_bias", "T", kOptional},
                               {"past_sequence_length", kInt32, kOptional}},
                              "T", {floatsUpTo32Bits()},
                              {{"num_heads", kInt, kRequired},
                               {"do_rotary", kInt},
                               {"mask_filter_value", kReal},
                               {"past_present_share_buffer", kInt},
                               {"qkv_hidden_sizes", kInts},
                               {"rotary_embedding_dim", kInt},
                               {"scale", kReal},
                               {"unidirectional", kInt}}),
                     {{"output", "T"}, {"present", "T", kOptional}});
}

OpSchema dynamicQuantizeLstm() {
  return withOutputs(describe({{"X", kFloat},
                               {"W", "T"},
                               {"R", "T"},
                               {"B", kFloat, kOptional},
                               {"sequence_lens", kInt32, kOptional},
                               {"initial_h", kFloat, kOptional},
                               {"initial_c", kFloat, kOptional},
                               {"P", kFloat, kOptional},
                               {"W_scale", kFloat},
                               {"W_zero_point", "T"},
                               {"R_scale", kFloat},
                               {"R_zero_point", "T"}},
                              kFloat, {{"T"}},
                              {{"activations", kTexts},
                               {"activation_alpha", kReals},
                               {"activation_beta", kReals},
                               {"clip", kReal},
                               {"direction", kText},
                               {"hidden_size", kInt},
                               {"input_forget", kInt}}),
                     {{"Y", kFloat, kOptional}, {"Y_h", kFloat, kOptional}, {"Y_c", kFloat, kOptional}});
}

OpSchema trailingNormOf(std::initializer_list<PortRow> inputs, std::initializer_list<PortRow> outputs) {
  return withOutputs(describe(inputs, "V", {floats(), floats("V"), {"U", {"float", "double"}}},
                              {{"axis", kInt}, {"epsilon", kReal}, {"stash_type", kInt}}),
                     outputs);
}

OpSchema layerNorm() {
  return trailingNormOf({{"X", "T"}, {"Scale", "V"}, {"B", "V", kOptional}},
                        {{"Y", "V"}, {"Mean", "U", kOptional}, {"InvStdDev", "U", kOptional}});
}

OpSchema simplifiedNorm() {
  return trailingNormOf({{"X", "T"}, {"scale", "V"}}, {{"Y", "V"}, {"inv_std_var", "U", kOptional}});
}

}  // namespace

std::map<std::string_view, OpSchema (*)()> straySchemas() {
  return {{"LayerNormalization", layerNorm}, {"SimplifiedLayerNormalization", simplifiedNorm}};
}

std::map<std::string_view, OpSchema (*)()> microsoftSchemas() {
  return {
      {"Attention", attention},
      {"BiasGelu", biasGelu},
      {"DequantizeLinear", dequantize},
      {"DynamicQuantizeLSTM", dynamicQuantizeLstm},
      {"DynamicQuantizeMatMul", dynamicQuantizeMatMul},
      {"EmbedLayerNormalization", embedNorm},
      {"FastGelu", fastGelu},
      {"FusedConv", fusedConv},
      {"FusedGemm", fusedGemm},
      {"FusedMatMul", fusedMatMul},
      {"Gelu", gelu},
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
      {"QuickGelu", quickGelu},
      {"SkipLayerNormalization", skipNorm},
      {"SkipSimplifiedLayerNormalization", skipSimplifiedNorm},
  };
}

}  // namespace goldref
