#pragma once

#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "core/fail.h"
#include "io/tensor_proto.h"
#include "load/onnx/schemas.h"

namespace goldref {

class Subgraph;

// The graph around a node. Each of its values that an attribute names becomes a further input of the node.
class Surroundings {
 public:
  virtual std::shared_ptr<const Subgraph> lowerSubgraph(onnx::AttributeProto& attribute) = 0;

  // The position of that further input.
  virtual int inputFor(const std::string& valueName) = 0;

 protected:
  ~Surroundings() = default;
};

// One ONNX node, as a lowering reads it. An attribute is the node's, else the schema's default, else absent, which it
// also is in the opsets that lack it.
class NodeReader {
 public:
  // Checks the node's inputs, outputs and attributes against the schema.
  NodeReader(onnx::NodeProto& node, const Schema& schema, ExternalData& external, Surroundings& surroundings);

  // The opset that last changed the operator.
  [[nodiscard]] int version() const { return schema_.op.SinceVersion(); }
  [[nodiscard]] bool hasInput(int i) const { return i < node_.input_size() && !node_.input(i).empty(); }
  [[nodiscard]] bool hasOutput(int i) const { return i < node_.output_size() && !node_.output(i).empty(); }
  [[nodiscard]] const std::string& outputName(int i) const { return node_.output(i); }
  [[nodiscard]] int inputCount() const { return node_.input_size(); }
  [[nodiscard]] int outputCount() const { return node_.output_size(); }
  [[nodiscard]] int attributeCount() const { return node_.attribute_size(); }

  std::optional<Index> integer(const std::string& name);
  std::optional<double> real(const std::string& name);
  std::optional<std::string> text(const std::string& name);
  std::optional<Shape> integers(const std::string& name);
  bool flag(const std::string& name, bool absent = false) { return integer(name).value_or(absent ? 1 : 0) != 0; }

  // An attribute of any type but a graph: a single value has rank 0, and a list rank 1.
  std::optional<Tensor> tensor(const std::string& name);

  std::optional<ValueInfo> type(const std::string& name);

  // Null if it is absent.
  std::shared_ptr<const Subgraph> subgraph(const std::string& name);

  // For an attribute that names values of the graph: the further inputs that stand for them.
  std::vector<int> namedValues(const std::string& name);

  // The meaning of a string attribute. The first is that of an absent one.
  template <class Meaning>
  Meaning choice(const std::string& name, std::initializer_list<std::pair<std::string_view, Meaning>> meanings) {
    const std::optional<std::string> given = text(name);
    std::string allowed;
    for (const auto& [word, meaning] : meanings) {
      if (!given || *given == word) return meaning;
      allowed += fmt::format("{}{}", allowed.empty() ? "" : ", ", word);
    }
    fail(Status::Invalid, "attribute.value", "{} is '{}', but must be one of {}", name, given.value_or(""), allowed);
  }

  // For attributes that cannot change the result.
  void ignore(const std::string& name) { find(name); }

  // Makes an attribute of older opsets the input that it later became.
  void moveToInput(const std::string& name, int input);

  // Fails if the lowering left an attribute unread. Returns the inputs that were attributes.
  std::map<int, Tensor> finish();

 private:
  const onnx::AttributeProto* find(const std::string& name);

  onnx::NodeProto& node_;
  const Schema& schema_;
  ExternalData& external_;
  Surroundings& surroundings_;
  std::map<std::string, onnx::AttributeProto*> given_;
  std::set<std::string> read_;
  std::map<int, Tensor> movedInputs_;
};

// As NodeReader::tensor. Takes the attribute's data.
Tensor tensorOf(onnx::AttributeProto& attribute, ExternalData& external);

}  // namespace goldref
