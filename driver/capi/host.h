// Living in another program's process: its forks and its signals.
#ifndef URSUS_HOST_H
#define URSUS_HOST_H

#include <signal.h>
#include <stdbool.h>

// True in a forked child, which has none of the Go runtime's threads and would hang on entering it.
extern bool ursus_forked;

// Starts the thread that takes the host's signals while every other thread is inside Go.
void ursus_host_start(void);

// Each of these changes the thread's signal mask, and saves the old one for ursus_restore.
void ursus_enter_go(sigset_t* saved);
void ursus_enter_host(sigset_t* saved);
void ursus_restore(const sigset_t* saved);

#define URSUS_WITH(enter, statement) \
  do {                               \
    sigset_t saved;                  \
    enter(&saved);                   \
    statement;                       \
    ursus_restore(&saved);           \
  } while (0)

#define IN_GO(statement) URSUS_WITH(ursus_enter_go, statement)
#define IN_HOST(statement) URSUS_WITH(ursus_enter_host, statement)

#endif
