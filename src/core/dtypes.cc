#include "core/dtypes.h"

#include <algorithm>
#include <array>

#include "goldref/c_types.h"

namespace goldref {
namespace {

struct Description {
  std::string_view name;
  int bits;
  goldref_dtype code;
};

constexpr std::array<Description, kDTypeCount> kDescriptions{{
    {"undefined", 0, GOLDREF_UNDEFINED},
    {"bool", 8, GOLDREF_BOOL},
    {"int2", 2, GOLDREF_INT2},
    {"int4", 4, GOLDREF_INT4},
    {"int8", 8, GOLDREF_INT8},
    {"int16", 16, GOLDREF_INT16},
    {"int32", 32, GOLDREF_INT32},
    {"int64", 64, GOLDREF_INT64},
    {"uint2", 2, GOLDREF_UINT2},
    {"uint4", 4, GOLDREF_UINT4},
    {"uint8", 8, GOLDREF_UINT8},
    {"uint16", 16, GOLDREF_UINT16},
    {"uint32", 32, GOLDREF_UINT32},
    {"uint64", 64, GOLDREF_UINT64},
    {"float4_e2m1fn", 4, GOLDREF_FLOAT4E2M1},
    {"float6_e2m3fn", 6, GOLDREF_FLOAT6E2M3},
    {"float6_e3m2fn", 6, GOLDREF_FLOAT6E3M2},
    {"float8_e4m3fn", 8, GOLDREF_FLOAT8E4M3FN},
    {"float8_e4m3fnuz", 8, GOLDREF_FLOAT8E4M3FNUZ},
    {"float8_e5m2", 8, GOLDREF_FLOAT8E5M2},
    {"float8_e5m2fnuz", 8, GOLDREF_FLOAT8E5M2FNUZ},
    {"float8_e8m0fnu", 8, GOLDREF_FLOAT8E8M0},
    {"float16", 16, GOLDREF_FLOAT16},
    {"bfloat16", 16, GOLDREF_BFLOAT16},
    {"float32", 32, GOLDREF_FLOAT32},
    {"float64", 64, GOLDREF_FLOAT64},
    {"complex64", 64, GOLDREF_COMPLEX64},
    {"complex128", 128, GOLDREF_COMPLEX128},
    {"string", 8 * sizeof(std::string), GOLDREF_STRING},
}};

}  // namespace

std::string_view nameOf(DType dtype) { return kDescriptions.at(std::to_underlying(dtype)).name; }

std::optional<DType> dtypeNamed(std::string_view name) {
  for (const DType dtype : kAllTypes.list()) {
    if (nameOf(dtype) == name) return dtype;
  }
  return std::nullopt;
}

int codeOf(DType dtype) { return kDescriptions.at(std::to_underlying(dtype)).code; }

DType dtypeOfCode(std::int64_t code) {
  const auto* const found = std::ranges::find(kDescriptions, code, &Description::code);
  return found == kDescriptions.end() ? DType::Undefined : static_cast<DType>(found - kDescriptions.begin());
}

int bitWidth(DType dtype) { return kDescriptions.at(std::to_underlying(dtype)).bits; }

std::size_t elementSize(DType dtype) { return bytesOf(dtype); }

std::vector<DType> DTypeSet::list() const {
  std::vector<DType> dtypes;
  for (int i = 0; i < kDTypeCount; ++i) {
    if (contains(static_cast<DType>(i))) dtypes.push_back(static_cast<DType>(i));
  }
  return dtypes;
}

}  // namespace goldref
