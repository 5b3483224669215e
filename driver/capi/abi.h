// The structs of ADBC 1.1 and of Arrow's C interfaces. A test compares their layout with Apache's adbc.h.
// Where private_data holds a Go handle, it is declared as an integer.
#ifndef URSUS_ABI_H
#define URSUS_ABI_H

#include <stddef.h>
#include <stdint.h>

struct ArrowSchema {
  const char *format, *name, *metadata;
  int64_t flags, n_children;
  struct ArrowSchema **children, *dictionary;
  void (*release)(struct ArrowSchema*);
  void* private_data;
};

struct ArrowArray {
  int64_t length, null_count, offset, n_buffers, n_children;
  const void** buffers;
  struct ArrowArray **children, *dictionary;
  void (*release)(struct ArrowArray*);
  void* private_data;
};

struct ArrowArrayStream {
  int (*get_schema)(struct ArrowArrayStream*, struct ArrowSchema*);
  int (*get_next)(struct ArrowArrayStream*, struct ArrowArray*);
  const char* (*get_last_error)(struct ArrowArrayStream*);
  void (*release)(struct ArrowArrayStream*);
  void* private_data;
};

struct AdbcError {
  char* message;
  int32_t vendor_code;
  char sqlstate[5];
  void (*release)(struct AdbcError*);
  // A 1.0 caller's struct ends here.
  void *private_data, *private_driver;
};

struct AdbcErrorDetail {
  const char* key;
  const uint8_t* value;
  size_t value_length;
};

// AdbcDatabase, AdbcConnection and AdbcStatement all have this layout.
struct AdbcObject {
  uintptr_t private_data;
  void* private_driver;
};

struct AdbcPartitions {
  size_t num_partitions;
  const uint8_t** partitions;
  const size_t* partition_lengths;
  void* private_data;
  void (*release)(struct AdbcPartitions*);
};

// The slots of the driver's table, in order, each with the function of entry.c that fills it.
#define URSUS_SLOTS_1_0(X)                                    \
  X(release, DriverRelease)                                   \
  X(DatabaseInit, DatabaseInit)                               \
  X(DatabaseNew, DatabaseNew)                                 \
  X(DatabaseSetOption, SetOption)                             \
  X(DatabaseRelease, Release)                                 \
  X(ConnectionCommit, Commit)                                 \
  X(ConnectionGetInfo, GetInfo)                               \
  X(ConnectionGetObjects, GetObjects)                         \
  X(ConnectionGetTableSchema, GetTableSchema)                 \
  X(ConnectionGetTableTypes, GetTableTypes)                   \
  X(ConnectionInit, ConnectionInit)                           \
  X(ConnectionNew, ConnectionNew)                             \
  X(ConnectionSetOption, SetOption)                           \
  X(ConnectionReadPartition, ReadPartition)                   \
  X(ConnectionRelease, Release)                               \
  X(ConnectionRollback, Rollback)                             \
  X(StatementBind, Bind)                                      \
  X(StatementBindStream, BindStream)                          \
  X(StatementExecuteQuery, ExecuteQuery)                      \
  X(StatementExecutePartitions, ExecutePartitions)            \
  X(StatementGetParameterSchema, GetParameterSchema)          \
  X(StatementNew, StatementNew)                               \
  X(StatementPrepare, Prepare)                                \
  X(StatementRelease, Release)                                \
  X(StatementSetOption, SetOption)                            \
  X(StatementSetSqlQuery, SetSqlQuery)                        \
  X(StatementSetSubstraitPlan, SetSubstraitPlan)

#define URSUS_SLOTS_1_1(X)                                    \
  X(ErrorGetDetailCount, ErrorGetDetailCount)                 \
  X(ErrorGetDetail, ErrorGetDetail)                           \
  X(ErrorFromArrayStream, ErrorFromArrayStream)               \
  URSUS_GETTERS(X, Database)                                  \
  URSUS_SETTERS(X, Database)                                  \
  X(ConnectionCancel, Cancel)                                 \
  URSUS_GETTERS(X, Connection)                                \
  X(ConnectionGetStatistics, GetStatistics)                   \
  X(ConnectionGetStatisticNames, GetStatisticNames)           \
  URSUS_SETTERS(X, Connection)                                \
  X(StatementCancel, Cancel)                                  \
  X(StatementExecuteSchema, ExecuteSchema)                    \
  URSUS_GETTERS(X, Statement)                                 \
  URSUS_SETTERS(X, Statement)

#define URSUS_GETTERS(X, Object)                              \
  X(Object##GetOption, GetOption)                             \
  X(Object##GetOptionBytes, GetOptionBytes)                   \
  X(Object##GetOptionDouble, GetOptionDouble)                 \
  X(Object##GetOptionInt, GetOptionInt)

#define URSUS_SETTERS(X, Object)                              \
  X(Object##SetOptionBytes, SetOptionBytes)                   \
  X(Object##SetOptionDouble, SetOptionDouble)                 \
  X(Object##SetOptionInt, SetOptionInt)

#define URSUS_DECLARE_SLOT(slot, function) void (*slot)(void);

struct AdbcDriver {
  void *private_data, *private_manager;
  URSUS_SLOTS_1_0(URSUS_DECLARE_SLOT)
  URSUS_SLOTS_1_1(URSUS_DECLARE_SLOT)
};

#endif
