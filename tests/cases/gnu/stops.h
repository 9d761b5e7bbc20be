// STOPS(statement) says whether a statement aborts the program, which it tries in a child.
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define STOPS(statement)                                                                           \
  ({                                                                                               \
    int status;                                                                                    \
    if (fork() == 0) {                                                                             \
      setrlimit(RLIMIT_CORE, &(struct rlimit){0});                                                 \
      close(STDERR_FILENO);                                                                        \
      statement;                                                                                   \
      _exit(0);                                                                                    \
    }                                                                                              \
    wait(&status);                                                                                 \
    WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT;                                            \
  })
