#include "load/onnx/ml_attributes.h"

#include <fmt/format.h>

namespace goldref {

std::optional<Tensor> readAtMostOne(NodeReader& r, std::initializer_list<std::string> names) {
  std::optional<Tensor> chosen;
  for (const std::string& name : names) {
    const std::optional<Tensor> list = r.tensor(name);
    if (!list) continue;
    require(list->rank() == 1, "list.rank", "'{}' must have rank 1, but has shape {}", name, toText(list->shape()));
    if (chosen && chosen->size() != 0 && list->size() != 0) {
      fail(Status::Invalid, "ml.alternatives", "only one of {} may be given",
           fmt::format("{}", fmt::join(names, ", ")));
    }
    if (!chosen || list->size() != 0) chosen = list;
  }
  return chosen;
}

Tensor readExactlyOne(NodeReader& r, std::initializer_list<std::string> names) {
  std::optional<Tensor> list = readAtMostOne(r, names);
  if (list) return std::move(*list);
  fail(Status::Invalid, "attribute.missing", "attribute '{}' is required",
       fmt::format("{}", fmt::join(names, "' or '")));
}

Tensor readLabels(NodeReader& r, const std::string& integers) {
  Tensor labels = readExactlyOne(r, {integers, "classlabels_strings"});
  require(labels.size() > 0, "ml.length", "a classifier needs at least one label");
  return labels;
}

ml::Transform readTransform(NodeReader& r) {
  using enum ml::Transform;
  return r.choice<ml::Transform>("post_transform", {{"NONE", None},
                                                    {"SOFTMAX", Softmax},
                                                    {"LOGISTIC", Logistic},
                                                    {"SOFTMAX_ZERO", SoftmaxZero},
                                                    {"PROBIT", Probit}});
}

}  // namespace goldref
