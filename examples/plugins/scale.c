/* The least that a plugin needs: com.example Scale multiplies a float32 tensor by its `factor` attribute. */
#include <goldref/custom_op.h>

static int shape(const goldref_op_call* call, goldref_output_type* outputs) {
  const goldref_attribute* factor = goldref_find_attribute(call, "factor");
  if (call->input_count != 1 || call->output_count != 1 || call->inputs[0].dtype != GOLDREF_FLOAT32) {
    return goldref_op_fail(call, "Scale maps one float32 tensor to another");
  }
  if (factor == NULL || factor->kind != GOLDREF_ATTRIBUTE_SCALAR || factor->values[0].dtype != GOLDREF_FLOAT32) {
    return goldref_op_fail(call, "Scale needs the float attribute 'factor'");
  }
  outputs[0].dtype = GOLDREF_FLOAT32;
  outputs[0].rank = call->inputs[0].rank;
  for (int32_t axis = 0; axis < outputs[0].rank; ++axis) outputs[0].shape[axis] = call->inputs[0].shape[axis];
  return GOLDREF_OP_OK;
}

static int compute(const goldref_op_call* call, const goldref_tensor* outputs) {
  const float factor = *(const float*)goldref_find_attribute(call, "factor")->values[0].data;
  const float* x = call->inputs[0].data;
  float* y = outputs[0].data;
  for (int64_t i = 0, count = goldref_element_count(&outputs[0]); i < count; ++i) y[i] = x[i] * factor;
  return GOLDREF_OP_OK;
}

const goldref_plugin* goldref_plugin_table(void) {
  static const goldref_custom_op ops[] = {{"com.example", "Scale", shape, compute, NULL}};
  static const goldref_plugin table = {GOLDREF_CUSTOM_OP_ABI, sizeof ops / sizeof ops[0], ops};
  return &table;
}
