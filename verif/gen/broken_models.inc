{"graph.undefined", "(float[2] x) => (float[2] y) { y = Add(x, z) }"},
{"tensor.size", kWeighted, [](Model& model) { weightOf(model).add_float_data(3); }},
{"graph.import", kPlain, [](Model& model) { model.mutable_opset_import(0)->set_domain("ai.onnx.ml"); model.mutable_opset_import(0)->set_version(1); }},
