// A C client, compiled against Apache's adbc.h, for the parts of the ABI that no driver manager lets through.
#include <arrow-adbc/adbc.h>
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct AdbcDriver d;
static struct AdbcError e;
static struct AdbcDatabase db;
static struct AdbcConnection conn;
static struct AdbcStatement stmt;

#define CHECK(condition)                                                                   \
  if (!(condition)) {                                                                      \
    fprintf(stderr, "line %d: %s; last error: %s\n", __LINE__, #condition, e.message);     \
    exit(1);                                                                               \
  }
#define WANT(status, call) CHECK((call) == ADBC_STATUS_##status)
#define OK(call) WANT(OK, call)

static struct ArrowArrayStream query(const char* sql) {
  struct ArrowArrayStream stream;
  memset(&stream, 0xAB, sizeof stream);
  OK(d.StatementSetSqlQuery(&stmt, sql, &e));
  OK(d.StatementExecuteQuery(&stmt, &stream, NULL, &e));
  return stream;
}

static int64_t handles(void) {
  int64_t n;
  OK(d.DatabaseGetOptionInt(&db, "ursus.debug.handles", &n, &e));
  return n;
}

static void versions(AdbcDriverInitFunc init) {
  WANT(NOT_IMPLEMENTED, init(2000000, &d, &e));
  memset(&d, 0xAB, sizeof d);
  OK(init(ADBC_VERSION_1_0_0, &d, NULL));
  for (size_t i = ADBC_DRIVER_1_0_0_SIZE; i < sizeof d; i++) CHECK(((uint8_t*)&d)[i] == 0xAB);

  struct AdbcError old = {.private_data = &old};  // a 1.0 struct ends before this field
  WANT(INVALID_STATE, d.DatabaseInit(&db, &old));
  CHECK(old.private_data == &old && old.vendor_code == 0 && strlen(old.message) > 0);
  old.release(&old);
  CHECK(!old.release);

  memset(&d, 0, sizeof d);
  OK(init(ADBC_VERSION_1_1_0, &d, &e));
  for (size_t i = 2; i < sizeof d / sizeof(void*); i++) CHECK(((void**)&d)[i]);
}

static void lifecycle(void) {
  OK(d.DatabaseNew(&db, &e));
  OK(d.ConnectionNew(&conn, &e));
  WANT(INVALID_STATE, d.ConnectionInit(&conn, &db, &e));
  WANT(INVALID_STATE, d.StatementNew(&conn, &stmt, &e));
  WANT(INVALID_STATE, d.ConnectionCommit(&conn, NULL));

  int64_t threads;
  OK(d.DatabaseSetOptionInt(&db, "ursus.threads", 2, &e));
  OK(d.DatabaseGetOptionInt(&db, "ursus.threads", &threads, &e));
  CHECK(threads == 2);
  OK(d.DatabaseInit(&db, &e));
  WANT(INVALID_STATE, d.DatabaseInit(&db, &e));
  OK(d.ConnectionInit(&conn, &db, &e));

  OK(d.StatementNew(&conn, &stmt, &e));
  OK(d.StatementRelease(&stmt, &e));
  WANT(INVALID_STATE, d.StatementRelease(&stmt, &e));
  WANT(INVALID_STATE, d.StatementPrepare(&stmt, &e));
  OK(d.StatementNew(&conn, &stmt, &e));
  WANT(INVALID_STATE, d.StatementExecuteQuery(&stmt, NULL, NULL, &e));
}

static void null_arguments(void) {
  WANT(INVALID_ARGUMENT, d.DatabaseNew(NULL, &e));
  WANT(INVALID_STATE, d.StatementCancel(NULL, &e));
  WANT(INVALID_ARGUMENT, d.DatabaseSetOption(&db, NULL, "x", &e));
  WANT(INVALID_ARGUMENT, d.DatabaseSetOptionBytes(&db, "x", NULL, 1, &e));
  WANT(INVALID_ARGUMENT, d.DatabaseGetOptionInt(&db, "ursus.threads", NULL, &e));
  WANT(INVALID_ARGUMENT, d.ConnectionGetInfo(&conn, NULL, 0, NULL, &e));
  WANT(INVALID_ARGUMENT, d.ConnectionGetTableSchema(&conn, NULL, NULL, NULL, NULL, &e));
  WANT(INVALID_ARGUMENT, d.StatementSetSqlQuery(&stmt, NULL, &e));
  WANT(INVALID_ARGUMENT, d.StatementBind(&stmt, NULL, NULL, &e));
  WANT(INVALID_ARGUMENT, d.StatementBindStream(&stmt, NULL, &e));
  WANT(INVALID_ARGUMENT, d.StatementExecuteSchema(&stmt, NULL, &e));
  WANT(INVALID_ARGUMENT, d.StatementExecutePartitions(&stmt, NULL, NULL, NULL, &e));
  CHECK(d.ErrorGetDetailCount(&e) == 0 && !d.ErrorGetDetail(&e, 0).key);
}

static void option_buffers(void) {
  char value[8] = "???????";
  size_t length = 4;
  OK(d.StatementGetOption(&stmt, "ursus.result.strings", value, &length, &e));
  CHECK(length == 5 && !strcmp(value, "???????"));
  OK(d.StatementGetOption(&stmt, "ursus.result.strings", value, &length, &e));
  CHECK(length == 5 && !strcmp(value, "utf8"));
}

static void moved_children(void) {
  int64_t before = handles();
  struct ArrowArrayStream stream = query("SELECT 1::BIGINT AS a, 42::BIGINT AS b");
  struct ArrowSchema schema;
  struct ArrowArray batch, end;
  CHECK(stream.get_schema(&stream, &schema) == 0 && stream.get_next(&stream, &batch) == 0);
  for (int i = 0; i < 2; i++) CHECK(stream.get_next(&stream, &end) == 0 && !end.release);
  stream.release(&stream);

  struct ArrowSchema field = *schema.children[1];
  struct ArrowArray column = *batch.children[1];
  schema.children[1]->release = NULL;
  batch.children[1]->release = NULL;
  schema.release(&schema);
  batch.release(&batch);
  CHECK(!stream.release && !schema.release && !batch.release && handles() == before + 1);
  CHECK(!strcmp(field.name, "b") && *(int64_t*)column.buffers[1] == 42);
  field.release(&field);
  column.release(&column);
  CHECK(handles() == before);
}

static void stream_errors(void) {
  struct ArrowArrayStream stream = query("SELECT * FROM range(1000000000000)");
  struct ArrowArray batch;
  AdbcStatusCode status;
  CHECK(!d.ErrorFromArrayStream(&stream, &status) && status == ADBC_STATUS_OK);
  OK(d.StatementCancel(&stmt, &e));
  int code;
  while ((code = stream.get_next(&stream, &batch)) == 0) batch.release(&batch);
  CHECK(code == ECANCELED && stream.get_next(&stream, &batch) == ECANCELED);
  CHECK(d.ErrorFromArrayStream(&stream, &status)->message == stream.get_last_error(&stream));
  CHECK(status == ADBC_STATUS_CANCELLED);
  stream.release(&stream);
}

static atomic_int signals_taken, stop;

// This needs far more stack than a goroutine has.
static void greedy_handler(int number) {
  volatile char frame[200000];
  for (size_t i = 0; i < sizeof frame; i++) frame[i] = 0x7F;
  signals_taken++;
}

static void* interrupt(void* unused) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, NULL);
  for (; !stop; usleep(500)) kill(getpid(), SIGINT);
  return unused;
}

static void signals(void) {
  sigaction(SIGINT, &(struct sigaction){.sa_handler = greedy_handler}, NULL);
  pthread_t thread;
  pthread_create(&thread, NULL, interrupt, NULL);
  while (signals_taken < 500) {
    struct ArrowArrayStream stream = query("SELECT count(*) FROM range(700000) t(i) WHERE i % 7 = 3");
    struct ArrowArray batch;
    CHECK(stream.get_next(&stream, &batch) == 0 && *(int64_t*)batch.children[0]->buffers[1] == 100000);
    batch.release(&batch);
    stream.release(&stream);
  }
  stop = 1;
  pthread_join(thread, NULL);
}

int main(int argc, char** argv) {
  void* library = dlopen(argv[1], RTLD_NOW);
  CHECK(library && dlsym(library, "AdbcDriverUrsusInit"));
  e = ADBC_ERROR_INIT;
  versions((AdbcDriverInitFunc)dlsym(library, "AdbcDriverInit"));
  lifecycle();
  null_arguments();
  option_buffers();
  moved_children();
  stream_errors();
  signals();
  OK(d.StatementRelease(&stmt, &e));
  OK(d.ConnectionRelease(&conn, &e));
  CHECK(handles() == 1);
  OK(d.DatabaseRelease(&db, &e));
  OK(d.release(&d, &e));
  puts("passed");
}
