/* The ABI of custom operators. A plugin needs this header and no library. docs/plugins.md explains it. */
#ifndef GOLDREF_CUSTOM_OP_H
#define GOLDREF_CUSTOM_OP_H

/* NOLINTBEGIN: this header is C */
#include <string.h>

#include "goldref/c_types.h"
#include "goldref/export.h"

#ifdef __cplusplus
extern "C" {
#endif

#define GOLDREF_CUSTOM_OP_ABI 1

enum {
  GOLDREF_OP_OK = 0,
  GOLDREF_OP_FAILED = 1,    /* the call's message says why */
  GOLDREF_OP_NEEDS_DATA = 2 /* from a shape function: call it again when every input's data is known */
};

/* An int is an int64 tensor of rank 0, and a list of ints one of rank 1; likewise floats (float32) and strings. */
enum { GOLDREF_ATTRIBUTE_SCALAR, GOLDREF_ATTRIBUTE_LIST, GOLDREF_ATTRIBUTE_TENSOR, GOLDREF_ATTRIBUTE_TENSORS };

typedef struct goldref_attribute {
  const char* name;
  int32_t kind;
  size_t count; /* 1, but for a list of tensors */
  const goldref_tensor* values;
} goldref_attribute;

/* One node. Nothing in it may be kept after the call, and only the message may be written. */
typedef struct goldref_op_call {
  void* user_data;
  int32_t opset; /* of the operator's domain */
  size_t input_count;
  const goldref_tensor* inputs; /* one that is left out is GOLDREF_UNDEFINED */
  size_t attribute_count;
  const goldref_attribute* attributes;
  size_t output_count;
  char* message;
  size_t message_size;
} goldref_op_call;

typedef struct goldref_output_type {
  goldref_dtype dtype;
  int32_t rank;
  int64_t shape[GOLDREF_MAX_RANK];
} goldref_output_type;

/* Both functions may be called from several threads at once, and must depend on their arguments alone. */
typedef struct goldref_custom_op {
  const char* domain;
  const char* op_type;
  /* Runs during validation, once the inputs' dtypes and shapes are known. Their data is null unless it is constant. */
  int (*shape)(const goldref_op_call* call, goldref_output_type* outputs);
  /* The outputs are allocated and zeroed. One that the node leaves out is GOLDREF_UNDEFINED. */
  int (*compute)(const goldref_op_call* call, const goldref_tensor* outputs);
  void* user_data;
} goldref_custom_op;

typedef struct goldref_plugin {
  uint32_t abi_version; /* GOLDREF_CUSTOM_OP_ABI */
  size_t op_count;
  const goldref_custom_op* ops;
} goldref_plugin;

/* What a plugin defines. */
GOLDREF_API const goldref_plugin* goldref_plugin_table(void);

/* Null if the node has no such attribute. */
static inline const goldref_attribute* goldref_find_attribute(const goldref_op_call* call, const char* name) {
  for (size_t i = 0; i < call->attribute_count; ++i) {
    if (strcmp(call->attributes[i].name, name) == 0) return &call->attributes[i];
  }
  return NULL;
}

/* Sets the call's message, and returns GOLDREF_OP_FAILED. */
static inline int goldref_op_fail(const goldref_op_call* call, const char* message) {
  size_t size = 0;
  for (; size + 1 < call->message_size && message[size] != '\0'; ++size) call->message[size] = message[size];
  call->message[size] = '\0';
  return GOLDREF_OP_FAILED;
}

#ifdef __cplusplus
}
#endif
/* NOLINTEND */

#endif
