/* The C API. No exception crosses it. Every call that returns a status also sets this thread's diagnostics. */
#ifndef GOLDREF_C_API_H
#define GOLDREF_C_API_H

/* NOLINTBEGIN: this header is C */
#include "goldref/c_types.h"
#include "goldref/custom_op.h"
#include "goldref/export.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The command's exit statuses. */
typedef int32_t goldref_status;
enum {
  GOLDREF_OK = 0,
  GOLDREF_BAD_INPUT = 2,
  GOLDREF_INVALID = 3,
  GOLDREF_UNSUPPORTED = 4,
  GOLDREF_UNPREDICTABLE = 5, /* from a run, which still gives its result */
  GOLDREF_INTERRUPTED = 130
};

typedef struct goldref_diagnostic {
  goldref_status status;
  int32_t tolerated; /* a violation that does not stop the model from running */
  const char* rule;
  const char* message;
  const char* node; /* this and the next two are empty if no single node is at fault */
  const char* op;
  const char* domain;
  int32_t opset;
} goldref_diagnostic;

GOLDREF_API const char* goldref_version(void);

/* What this thread's last call found, valid until its next: as text, one line each, and as data (null past the end). */
GOLDREF_API const char* goldref_message(void);
GOLDREF_API const goldref_diagnostic* goldref_diagnostic_at(size_t index);

/* Wherever options are taken, null means the defaults. Freeing null does nothing. */
typedef struct goldref_options goldref_options;
GOLDREF_API goldref_status goldref_options_create(goldref_options** options);
GOLDREF_API void goldref_options_free(goldref_options* options);
GOLDREF_API goldref_status goldref_options_set_threads(goldref_options* options, int32_t threads);
GOLDREF_API goldref_status goldref_options_set_strict(goldref_options* options, int32_t strict);
/* The name of a preset, a profile's JSON text, or the path of its file. It is read when a model is loaded. */
GOLDREF_API goldref_status goldref_options_set_numerics(goldref_options* options, const char* numerics);
GOLDREF_API goldref_status goldref_options_set_accumulators(goldref_options* options, int32_t accumulators);
GOLDREF_API goldref_status goldref_options_load_plugin(goldref_options* options, const char* library);
/* What the table points to must outlive every session that uses it. */
GOLDREF_API goldref_status goldref_options_add_plugin(goldref_options* options, const goldref_plugin* table);

typedef struct goldref_named_tensor {
  const char* name;
  goldref_tensor tensor;
} goldref_named_tensor;

/* `shapes` give sizes to inputs that the model leaves open; only their names and shapes are read. */
GOLDREF_API goldref_status goldref_validate_file(const char* path, const goldref_named_tensor* shapes,
                                                 size_t shape_count, const goldref_options* options);
GOLDREF_API goldref_status goldref_validate_memory(const void* model, size_t size, const goldref_named_tensor* shapes,
                                                   size_t shape_count, const goldref_options* options);

/* Any number of threads may run one session at once. */
typedef struct goldref_session goldref_session;
GOLDREF_API goldref_status goldref_session_from_file(const char* path, const goldref_options* options,
                                                     goldref_session** session);
GOLDREF_API goldref_status goldref_session_from_memory(const void* model, size_t size, const goldref_options* options,
                                                       goldref_session** session);
GOLDREF_API void goldref_session_free(goldref_session* session);

typedef struct goldref_value_info {
  const char* name;
  const char* type;           /* as text, such as "float32[batch, 3]" */
  goldref_dtype dtype;        /* GOLDREF_UNDEFINED unless it is a plain tensor */
  int32_t rank;               /* -1 if it is open */
  const int64_t* shape;       /* -1 for an open dimension */
  const char* const* symbols; /* the name of each dimension, or "" */
  int32_t has_default;
} goldref_value_info;

/* Null past the end. They live as long as the session. */
GOLDREF_API const goldref_value_info* goldref_session_input(const goldref_session* session, size_t index);
GOLDREF_API const goldref_value_info* goldref_session_output(const goldref_session* session, size_t index);

/* Zero every field that is not wanted. */
typedef struct goldref_run_options {
  const char* const* outputs; /* the tensors to return, intermediate ones too; else the graph's outputs */
  size_t output_count;
  /* Sees each named tensor, for the length of the call. Returning anything but 0 ends the run. */
  int (*observe)(void* user_data, const char* node, const goldref_named_tensor* value);
  void* user_data;
} goldref_run_options;

/* The feeds are read in place and never written. */
typedef struct goldref_result goldref_result;
GOLDREF_API goldref_status goldref_run(const goldref_session* session, const goldref_named_tensor* feeds,
                                       size_t feed_count, const goldref_run_options* options, goldref_result** result);

/* Null past the end. It lives as long as the result. */
GOLDREF_API const goldref_named_tensor* goldref_result_at(const goldref_result* result, size_t index);
GOLDREF_API void goldref_result_free(goldref_result* result);

#ifdef __cplusplus
}
#endif
/* NOLINTEND */

#endif
