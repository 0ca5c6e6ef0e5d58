// Types that may be sequences, optionals or maps. A rule states one as in
// `v.setOutput(0, wrappedIn(Container::Sequence, mapType(DType::String, DType::Float32)))`, and eval hands its Value to
// `io.setOutput`. Such a type has no shape; a rule that needs the size of such an input asks for `v.value(i)`.
#pragma once

#include "graph/tensor_info.h"

namespace goldref {

// Without a shape or a constant.
TensorInfo typeOnly(const ValueType& type);

TensorInfo mapType(DType keys, DType values);

bool isIn(Container container, const ValueType& type);
TensorInfo wrappedIn(Container container, const ValueType& type);

// What the container holds, or the type itself if it is not in that container.
TensorInfo unwrappedFrom(Container container, const ValueType& type);

// True while either is unknown.
bool mayBeSameType(const ValueType& a, const ValueType& b);

// A value does not tell whether it is optional, nor an empty sequence its dtype: `planned` does.
TensorInfo infoOf(const Value& value, const ValueType& planned);

// Goes by the first element of a sequence.
bool isOfType(const Value& value, const ValueType& type);

}  // namespace goldref
