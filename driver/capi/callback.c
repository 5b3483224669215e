// The doors from Go back into the host: the callbacks of the structs that it binds.
#include "capi.h"
#include "host.h"

int ursus_call_get_schema(struct ArrowArrayStream* stream, struct ArrowSchema* out) {
  int code;
  IN_HOST(code = stream->get_schema(stream, out));
  return code;
}

int ursus_call_get_next(struct ArrowArrayStream* stream, struct ArrowArray* out) {
  int code;
  IN_HOST(code = stream->get_next(stream, out));
  return code;
}

const char* ursus_call_get_last_error(struct ArrowArrayStream* stream) {
  return stream->get_last_error ? stream->get_last_error(stream) : NULL;
}

void ursus_call_release_stream(struct ArrowArrayStream* stream) {
  if (stream && stream->release) IN_HOST(stream->release(stream));
}

void ursus_call_release_schema(struct ArrowSchema* schema) {
  if (schema && schema->release) schema->release(schema);
}

void ursus_call_release_array(struct ArrowArray* array) {
  if (array && array->release) IN_HOST(array->release(array));
}
