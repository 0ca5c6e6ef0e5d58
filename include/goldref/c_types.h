/* The tensors of the C API and of the custom-operator ABI. */
#ifndef GOLDREF_C_TYPES_H
#define GOLDREF_C_TYPES_H

/* NOLINTBEGIN: this header is C */
#include <stddef.h>
#include <stdint.h>

#define GOLDREF_MAX_RANK 64

/* The numbers are those of ONNX's TensorProto.DataType. */
typedef int32_t goldref_dtype;
enum {
  GOLDREF_UNDEFINED = 0,
  GOLDREF_FLOAT32 = 1,
  GOLDREF_UINT8 = 2,
  GOLDREF_INT8 = 3,
  GOLDREF_UINT16 = 4,
  GOLDREF_INT16 = 5,
  GOLDREF_INT32 = 6,
  GOLDREF_INT64 = 7,
  GOLDREF_STRING = 8,
  GOLDREF_BOOL = 9,
  GOLDREF_FLOAT16 = 10,
  GOLDREF_FLOAT64 = 11,
  GOLDREF_UINT32 = 12,
  GOLDREF_UINT64 = 13,
  GOLDREF_COMPLEX64 = 14,
  GOLDREF_COMPLEX128 = 15,
  GOLDREF_BFLOAT16 = 16,
  GOLDREF_FLOAT8E4M3FN = 17,
  GOLDREF_FLOAT8E4M3FNUZ = 18,
  GOLDREF_FLOAT8E5M2 = 19,
  GOLDREF_FLOAT8E5M2FNUZ = 20,
  GOLDREF_UINT4 = 21,
  GOLDREF_INT4 = 22,
  GOLDREF_FLOAT4E2M1 = 23,
  GOLDREF_FLOAT8E8M0 = 24,
  GOLDREF_UINT2 = 25,
  GOLDREF_INT2 = 26,
  GOLDREF_FLOAT6E2M3 = 27,
  GOLDREF_FLOAT6E3M2 = 28
};

/* An element of a GOLDREF_STRING tensor. Those that goldref gives out also end in NUL. */
typedef struct goldref_string {
  const char* data;
  size_t size;
} goldref_string;

/* A dense row-major array. A type below a byte takes one byte per element, with the upper bits zero. */
typedef struct goldref_tensor {
  goldref_dtype dtype;
  int32_t rank;
  const int64_t* shape;
  void* data;
} goldref_tensor;

static inline int64_t goldref_element_count(const goldref_tensor* tensor) {
  int64_t count = 1;
  for (int32_t axis = 0; axis < tensor->rank; ++axis) count *= tensor->shape[axis];
  return count;
}
/* NOLINTEND */

#endif
