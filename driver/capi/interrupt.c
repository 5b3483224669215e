// Takes SIGINT for the time of one read of a stream. interrupt.go says why.
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "capi.h"

static atomic_bool was_interrupted;

// Only the main thread uses these two.
static bool is_held;
static struct sigaction host_action;

static bool is_main_thread(void) {
#if defined(__APPLE__)
  return pthread_main_np() == 1;
#elif defined(__linux__)
  return syscall(SYS_gettid) == getpid();
#else
  return false;
#endif
}

static void note_interrupt(int unused) { atomic_store(&was_interrupted, true); }

// Python changes its handlers only on the main thread, so there our change cannot cross one of its own.
bool ursus_hold_interrupts(void) {
  if (!is_main_thread() || is_held || sigaction(SIGINT, NULL, &host_action) != 0) return false;
  if (host_action.sa_handler == SIG_DFL || host_action.sa_handler == SIG_IGN) return false;

  struct sigaction action = {.sa_handler = note_interrupt, .sa_flags = SA_ONSTACK | SA_RESTART};
  sigemptyset(&action.sa_mask);
  atomic_store(&was_interrupted, false);
  is_held = sigaction(SIGINT, &action, NULL) == 0;
  return is_held;
}

bool ursus_was_interrupted(void) { return atomic_load(&was_interrupted); }

void ursus_release_interrupts(bool pass_on) {
  sigaction(SIGINT, &host_action, NULL);
  is_held = false;
  if (pass_on && ursus_was_interrupted()) kill(getpid(), SIGINT);
}
