#include <algorithm>
#include <array>

#include "core/c_tensors.h"
#include "core/float_environment.h"
#include "ops/custom/nodes.h"
#include "ops/op.h"

namespace goldref {
namespace {

// One call of one of a plugin's functions.
class PluginCall {
 public:
  explicit PluginCall(const CustomNode& node) : node_(node) {
    values_.reserve(node.attributes.size());
    for (const auto& [name, kind, tensors] : node.attributes) {
      std::vector<goldref_tensor>& values = values_.emplace_back();
      for (const Tensor& tensor : tensors) values.push_back(views.viewOf(tensor));
      attributes_.push_back({name.c_str(), kind, values.size(), values.data()});
    }
  }

  // Returns false if the function may ask for data, and does.
  template <class Output>
  bool invoke(int (*function)(const goldref_op_call*, Output*), std::vector<std::remove_const_t<Output>>& outputs,
              bool mayNeedData, std::string_view rule) {
    std::array<char, 1024> message{};
    const goldref_op_call call{.user_data = node_.functions.user_data,
                               .opset = node_.opset,
                               .input_count = inputs.size(),
                               .inputs = inputs.data(),
                               .attribute_count = attributes_.size(),
                               .attributes = attributes_.data(),
                               .output_count = outputs.size(),
                               .message = message.data(),
                               .message_size = message.size() - 1};
    int status = GOLDREF_OP_FAILED;
    callOut([&] { status = function(&call, outputs.data()); });
    if (status == GOLDREF_OP_NEEDS_DATA && mayNeedData) return false;
    require(status == GOLDREF_OP_OK, rule, "{}",
            message[0] != '\0' ? message.data() : fmt::format("the plugin returned {} and no message", status));
    return true;
  }

  CTensors views;
  std::vector<goldref_tensor> inputs;

 private:
  const CustomNode& node_;
  std::vector<std::vector<goldref_tensor>> values_;
  std::vector<goldref_attribute> attributes_;
};

TensorInfo checkedOutput(const goldref_output_type& type, int output) {
  const DType dtype = dtypeOfCode(type.dtype);
  require(dtype != DType::Undefined, "plugin.output", "the plugin gives output {} the unknown dtype {}", output,
          type.dtype);
  if (dtype == DType::String)
    fail(Status::Unsupported, "support.feature", "a plugin's output {} cannot be strings", output);
  require(type.rank >= 0 && type.rank <= kMaxRank, "plugin.output", "the plugin gives output {} the impossible rank {}",
          output, type.rank);
  const std::span<const Index> shape(type.shape, type.rank);
  require(std::ranges::none_of(shape, [](Index size) { return size < 0; }), "plugin.output",
          "the plugin gives output {} the impossible shape {}", output, toText(shape));
  return TensorInfo(dtype, dimsOf(shape));
}

template <int Rank, DType T>
struct OpCustom final : CustomNode {
  void eval(Operands& io) const override {
    PluginCall call(*this);
    for (int i = 0; i < io.inputCount(); ++i)
      call.inputs.push_back(io.hasInput(i) ? call.views.viewOf(io.input(i)) : goldref_tensor{});
    std::vector<goldref_tensor> outputs(io.outputCount());
    for (int i = 0; i < io.outputCount(); ++i) {
      if (!io.hasOutput(i)) continue;
      clear(io.output(i));
      outputs[i] = call.views.viewOf(io.output(i));
    }
    call.invoke(functions.compute, outputs, false, "plugin.compute");
  }
};

}  // namespace

void CustomNode::checkTensorAttributes(Validation& v) const {
  PluginCall call(*this);
  call.inputs.resize(v.inputCount());
  bool lacksData = false;
  for (int i = 0; i < v.inputCount(); ++i) {
    if (!v.hasInput(i)) continue;
    const TensorInfo& x = v.input(i);
    if (!x.containers.empty())
      fail(Status::Unsupported, "support.feature", "a plugin's input {} cannot be {}", i, x.text());
    const std::optional<Shape> shape = x.knownShape();
    if (!shape || x.dtype == DType::Undefined) return;
    call.inputs[i] = x.constant ? call.views.viewOf(x.constant->tensor()) : call.views.viewOf(x.dtype, *shape);
    lacksData = lacksData || !x.constant;
  }

  std::vector<goldref_output_type> outputs(v.outputCount());
  if (!call.invoke(functions.shape, outputs, lacksData, "plugin.shape")) {
    for (int i = 0; i < v.inputCount(); ++i) {
      if (v.hasInput(i)) v.value(i);
    }
    return;
  }
  for (int i = 0; i < v.outputCount(); ++i) {
    if (v.hasOutput(i)) v.setOutput(i, checkedOutput(outputs[i], i));
  }
}

GOLDREF_INSTANTIATE(CustomNode, OpCustom, Foreign, AnyRank, kAllTypes)

}  // namespace goldref
