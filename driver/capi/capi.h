// What the package's C files and Go files share.
#ifndef URSUS_CAPI_H
#define URSUS_CAPI_H

#include <stdbool.h>
#include <stdlib.h>

#include "abi.h"

// The head of the one allocation that holds an exported tree of schemas or arrays.
// A consumer may move any node out and release it alone, so the nodes are counted.
struct UrsusBlock {
  int64_t nodes;
  uintptr_t pins;  // arrays only: the Go handle that keeps the buffers pinned
};

// The private data of an exported stream.
struct UrsusStream {
  uintptr_t handle;
  uint8_t status;
  struct AdbcError error;
};

// What an empty buffer points at. It also serves as the single offset of an empty string or list array.
extern const int64_t ursus_zeros[8];

void ursus_set_error(struct AdbcError* error, const char* message, size_t length, const char* sqlstate);
int ursus_export_stream(struct ArrowArrayStream* out, uintptr_t handle);
void ursus_release_schema(struct ArrowSchema* schema);
void ursus_release_array(struct ArrowArray* array);
void ursus_release_partitions(struct AdbcPartitions* partitions);

// These take SIGINT from the host, tell whether it has come since, and give it back. The first returns false, and does
// nothing, off the main thread or if the host has no handler. The last sends a signal that has come again, if asked to.
bool ursus_hold_interrupts(void);
bool ursus_was_interrupted(void);
void ursus_release_interrupts(bool pass_on);

// Go cannot call a function pointer. These call the callbacks of another producer's structs.
int ursus_call_get_schema(struct ArrowArrayStream* stream, struct ArrowSchema* out);
int ursus_call_get_next(struct ArrowArrayStream* stream, struct ArrowArray* out);
const char* ursus_call_get_last_error(struct ArrowArrayStream* stream);
void ursus_call_release_stream(struct ArrowArrayStream* stream);
void ursus_call_release_schema(struct ArrowSchema* schema);
void ursus_call_release_array(struct ArrowArray* array);

#endif
