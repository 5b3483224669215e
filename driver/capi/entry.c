// Every door from the host into Go: the driver's table, and the callbacks of exported streams and arrays.
#include <errno.h>
#include <string.h>

#include "_cgo_export.h"
#include "host.h"

enum {
  STATUS_OK = 0,
  STATUS_NOT_IMPLEMENTED = 2,
  STATUS_NOT_FOUND = 3,
  STATUS_INVALID_ARGUMENT = 5,
  STATUS_INVALID_STATE = 6,
  STATUS_INVALID_DATA = 7,
  STATUS_CANCELLED = 11,
};

enum { VERSION_1_0 = 1000000, VERSION_1_1 = 1001000 };

typedef struct AdbcObject Object;
typedef struct AdbcError Error;
typedef struct ArrowArray Array;
typedef struct ArrowSchema Schema;
typedef struct ArrowArrayStream Stream;

static void release_error(Error* error) {
  free(error->message);
  error->message = NULL;
  error->release = NULL;
}

void ursus_set_error(Error* error, const char* message, size_t length, const char* sqlstate) {
  if (!error) return;
  // This vendor code is how a 1.1 caller says that its struct has the private fields.
  bool extended = error->vendor_code == INT32_MIN;
  if (error->release) error->release(error);
  error->message = strndup(message, length);
  error->vendor_code = extended ? INT32_MIN : 0;
  memcpy(error->sqlstate, sqlstate, sizeof error->sqlstate);
  error->release = release_error;
  if (extended) error->private_data = NULL;
}

static uint8_t fail(Error* error, uint8_t status, const char* sqlstate, const char* message) {
  ursus_set_error(error, message, strlen(message), sqlstate);
  return status;
}

static uint8_t fail_forked(Error* error) {
  return fail(error, STATUS_INVALID_STATE, "HY010",
              "the ursus driver cannot run in a forked child of a process that loaded it: "
              "use the 'spawn' start method in Python, or a PSOCK cluster in R");
}

#define UNPACK(...) __VA_ARGS__

// ENTRY defines a function of the table, which calls the Go function ursus<name>.
#define ENTRY(name, parameters, arguments)                     \
  static uint8_t name(UNPACK parameters, Error* error) {       \
    if (ursus_forked) return fail_forked(error);               \
    uint8_t status;                                            \
    IN_GO(status = ursus##name(UNPACK arguments, error));      \
    return status;                                             \
  }

ENTRY(DatabaseNew, (Object* o), (o))
ENTRY(DatabaseInit, (Object* o), (o))
ENTRY(ConnectionNew, (Object* o), (o))
ENTRY(ConnectionInit, (Object* o, Object* database), (o, database))
ENTRY(StatementNew, (Object* connection, Object* o), (connection, o))
ENTRY(Cancel, (Object* o), (o))

ENTRY(SetOption, (Object* o, char* key, char* value), (o, key, value))
ENTRY(SetOptionBytes, (Object* o, char* key, void* value, size_t length), (o, key, value, length))
ENTRY(SetOptionInt, (Object* o, char* key, int64_t value), (o, key, value))
ENTRY(SetOptionDouble, (Object* o, char* key, double value), (o, key, value))
ENTRY(GetOption, (Object* o, char* key, void* value, size_t* length), (o, key, value, length))
ENTRY(GetOptionBytes, (Object* o, char* key, void* value, size_t* length), (o, key, value, length))
ENTRY(GetOptionInt, (Object* o, char* key, int64_t* value), (o, key, value))
ENTRY(GetOptionDouble, (Object* o, char* key, double* value), (o, key, value))

ENTRY(Commit, (Object* o), (o))
ENTRY(Rollback, (Object* o), (o))
ENTRY(GetInfo, (Object* o, uint32_t* codes, size_t count, Stream* out), (o, codes, count, out))
ENTRY(GetObjects, (Object* o, int depth, char* catalog, char* schema, char* table, char** types, char* column, Stream* out),
      (o, depth, catalog, schema, table, types, column, out))
ENTRY(GetTableSchema, (Object* o, char* catalog, char* schema, char* table, Schema* out), (o, catalog, schema, table, out))
ENTRY(GetTableTypes, (Object* o, Stream* out), (o, out))
ENTRY(GetStatistics, (Object* o, char* catalog, char* schema, char* table, char approximate, Stream* out),
      (o, catalog, schema, table, approximate, out))
ENTRY(GetStatisticNames, (Object* o, Stream* out), (o, out))
ENTRY(ReadPartition, (Object* o, void* descriptor, size_t length, Stream* out), (o, descriptor, length, out))

ENTRY(SetSqlQuery, (Object* o, char* sql), (o, sql))
ENTRY(SetSubstraitPlan, (Object* o, void* plan, size_t length), (o, plan, length))
ENTRY(Prepare, (Object* o), (o))
ENTRY(GetParameterSchema, (Object* o, Schema* out), (o, out))
ENTRY(Bind, (Object* o, Array* values, Schema* schema), (o, values, schema))
ENTRY(BindStream, (Object* o, Stream* values), (o, values))
ENTRY(ExecuteQuery, (Object* o, Stream* out, int64_t* rows), (o, out, rows))
ENTRY(ExecuteSchema, (Object* o, Schema* out), (o, out))
ENTRY(ExecutePartitions, (Object* o, Schema* schema, struct AdbcPartitions* out, int64_t* rows), (o, schema, out, rows))

// A forked child's destructors release what it inherited. That succeeds, and touches nothing of the parent's.
static uint8_t Release(Object* o, Error* error) {
  uint8_t status = STATUS_OK;
  if (!ursus_forked) IN_GO(status = ursusRelease(o, error));
  if (o) o->private_data = 0;
  return status;
}

static int error_number(uint8_t status) {
  switch (status) {
    case STATUS_OK: return 0;
    case STATUS_CANCELLED: return ECANCELED;
    case STATUS_NOT_IMPLEMENTED: return ENOSYS;
    case STATUS_NOT_FOUND: return ENOENT;
    case STATUS_INVALID_ARGUMENT:
    case STATUS_INVALID_STATE:
    case STATUS_INVALID_DATA: return EINVAL;
    default: return EIO;
  }
}

// STREAM_ENTRY defines a stream callback. A stream that has failed keeps failing with the same error.
#define STREAM_ENTRY(name, Out)                                                        \
  static int name(Stream* stream, Out* out) {                                          \
    if (!stream || !stream->release || !out) return EINVAL;                            \
    struct UrsusStream* s = stream->private_data;                                      \
    if (ursus_forked) s->status = fail_forked(&s->error);                              \
    if (s->status == STATUS_OK) IN_GO(s->status = ursus##name(s->handle, out, &s->error)); \
    return error_number(s->status);                                                    \
  }

STREAM_ENTRY(StreamSchema, Schema)
STREAM_ENTRY(StreamNext, Array)

static const char* stream_last_error(Stream* stream) {
  if (!stream || !stream->release) return NULL;
  return ((struct UrsusStream*)stream->private_data)->error.message;
}

static void stream_release(Stream* stream) {
  if (!stream || !stream->release) return;
  struct UrsusStream* s = stream->private_data;
  if (!ursus_forked) IN_GO(ursusDrop(s->handle));
  release_error(&s->error);
  free(s);
  stream->release = NULL;
  stream->private_data = NULL;
}

int ursus_export_stream(Stream* out, uintptr_t handle) {
  struct UrsusStream* s = calloc(1, sizeof *s);
  if (!s) return ENOMEM;
  s->handle = handle;
  s->error.vendor_code = INT32_MIN;
  *out = (Stream){StreamSchema, StreamNext, stream_last_error, stream_release, s};
  return 0;
}

const int64_t ursus_zeros[8] __attribute__((aligned(64)));

static void release_node(struct UrsusBlock* block) {
  if (__atomic_sub_fetch(&block->nodes, 1, __ATOMIC_ACQ_REL) > 0) return;
  if (block->pins && !ursus_forked) IN_GO(ursusDrop(block->pins));
  free(block);
}

// RELEASE_TREE defines a release callback. The node may lie inside the block, so the block goes last.
#define RELEASE_TREE(name, Node)                                              \
  void name(Node* node) {                                                     \
    if (!node || !node->release) return;                                      \
    for (int64_t i = 0; i < node->n_children; i++) name(node->children[i]);   \
    name(node->dictionary);                                                   \
    node->release = NULL;                                                     \
    release_node(node->private_data);                                         \
  }

RELEASE_TREE(ursus_release_schema, Schema)
RELEASE_TREE(ursus_release_array, Array)

void ursus_release_partitions(struct AdbcPartitions* partitions) {
  free(partitions->private_data);
  *partitions = (struct AdbcPartitions){0};
}

// Our errors say everything in their status, SQLSTATE and message.
static int ErrorGetDetailCount(const Error* error) { return 0; }
static struct AdbcErrorDetail ErrorGetDetail(const Error* error, int index) { return (struct AdbcErrorDetail){0}; }

static const Error* ErrorFromArrayStream(Stream* stream, uint8_t* status) {
  if (!stream || stream->release != stream_release) return NULL;
  struct UrsusStream* s = stream->private_data;
  if (status) *status = s->status;
  return s->status == STATUS_OK ? NULL : &s->error;
}

static uint8_t DriverRelease(struct AdbcDriver* driver, Error* error) { return STATUS_OK; }

static uint8_t init(int version, struct AdbcDriver* driver, Error* error) {
  if (version != VERSION_1_0 && version != VERSION_1_1) {
    return fail(error, STATUS_NOT_IMPLEMENTED, "HYC00", "the ursus driver implements ADBC 1.0.0 and 1.1.0");
  }
  if (!driver) return fail(error, STATUS_INVALID_ARGUMENT, "HY009", "the driver struct is NULL");
  if (ursus_forked) return fail_forked(error);
  ursus_host_start();
  driver->private_data = NULL;
#define FILL(slot, function) driver->slot = (void (*)(void))function;
  URSUS_SLOTS_1_0(FILL)
  if (version == VERSION_1_1) {
    URSUS_SLOTS_1_1(FILL)
  }
  return STATUS_OK;
}

uint8_t AdbcDriverInit(int version, void* driver, Error* error) { return init(version, driver, error); }
uint8_t AdbcDriverUrsusInit(int version, void* driver, Error* error) { return init(version, driver, error); }
