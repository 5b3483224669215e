// A signal handler installed without SA_ONSTACK runs on whatever stack it interrupts, and overflows a goroutine's.
// R installs such a handler for Ctrl-C, and so does Python's driver manager around each query. So the host's signals
// are blocked wherever Go code runs, and one plain C thread is always there to take them.
#include "host.h"

#include <pthread.h>
#include <unistd.h>

bool ursus_forked;

static sigset_t host_signals, mask_at_load;

// The mask with which one of the host's threads last entered Go.
static _Thread_local sigset_t mask_at_entry;
static _Thread_local bool has_entered;

static void mark_forked(void) { ursus_forked = true; }

// The priority runs this before the Go runtime starts, so that all its threads inherit the mask.
__attribute__((constructor(101))) static void before_runtime(void) {
  static const int signals[] = {SIGINT,  SIGTERM, SIGHUP,  SIGQUIT, SIGALRM,  SIGVTALRM, SIGUSR1,
                                SIGUSR2, SIGCHLD, SIGTSTP, SIGCONT, SIGWINCH, SIGIO};
  pthread_atfork(NULL, NULL, mark_forked);
  sigemptyset(&host_signals);
  for (size_t i = 0; i < sizeof signals / sizeof *signals; i++) sigaddset(&host_signals, signals[i]);
  pthread_sigmask(SIG_BLOCK, &host_signals, &mask_at_load);
}

// Constructors without a priority run in link order, and the Go linker puts the runtime's object first.
__attribute__((constructor)) static void after_runtime(void) { ursus_restore(&mask_at_load); }

static void* take_signals(void* unused) {
  ursus_restore(&mask_at_load);
  for (;;) pause();
  return unused;
}

static void start_thread(void) {
  pthread_t thread;
  if (pthread_create(&thread, NULL, take_signals, NULL) == 0) pthread_detach(thread);
}

void ursus_host_start(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, start_thread);
}

void ursus_enter_go(sigset_t* saved) {
  pthread_sigmask(SIG_BLOCK, &host_signals, saved);
  mask_at_entry = *saved;
  has_entered = true;
}

// The threads and processes that a host's callback starts must not inherit our mask.
void ursus_enter_host(sigset_t* saved) {
  pthread_sigmask(SIG_SETMASK, has_entered ? &mask_at_entry : &mask_at_load, saved);
}

void ursus_restore(const sigset_t* saved) { pthread_sigmask(SIG_SETMASK, saved, NULL); }
