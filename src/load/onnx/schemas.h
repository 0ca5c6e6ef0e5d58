// ONNX's own description of each operator in each opset.
#pragma once

#include <onnx/defs/schema.h>

#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "graph/graph.h"

namespace goldref {

inline constexpr std::string_view kOnnxDomain = "ai.onnx";
inline constexpr std::string_view kMicrosoftDomain = "com.microsoft";

struct Schema {
  explicit Schema(onnx::OpSchema described);

  // For a variadic operator, the last one serves every later port.
  [[nodiscard]] const TypeConstraint* constraintOf(const std::vector<onnx::OpSchema::FormalParameter>& ports,
                                                   std::size_t i) const;

  onnx::OpSchema op;
  std::map<std::string, TypeConstraint> constraints;
};

// The versions of each operator, for each domain that ONNX defines, and of the few of com.microsoft that goldref knows.
using SchemaIndex = std::map<std::string_view, std::map<std::string_view, std::map<int, onnx::OpSchema (*)()>>>;
const SchemaIndex& schemaIndex();

// Nothing for a domain that is not in the index.
std::optional<int> newestOpset(std::string_view domain);

// The index has only a part of a vendor's domain, so an operator that it lacks may well exist.
bool isUnknownVendorOperator(std::string_view domain, std::string_view op);

// The version in force at `opset`, or null. It is made on first use, and lives as long as the process.
const Schema* findSchema(std::string_view domain, std::string_view op, int opset);

// `owner` is what has the type, for the message. A negative dimension is kept.
ValueInfo valueInfoOf(const onnx::TypeProto& type, std::string_view owner);

}  // namespace goldref
