// Loaded with LD_PRELOAD. It counts the calls that change a file, and at number FAULT_AT it kills
// the process or, with FAULT_FULL set, makes the disk full from then on. FAULT_COUNT names a file
// that gets a byte for each call.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static atomic_long calls;

// Negative before the fault, and zero at it.
static long since_fault(void) {
  const char *counter = getenv("FAULT_COUNT"), *at = getenv("FAULT_AT");
  if (counter) {
    int file = open(counter, O_WRONLY | O_APPEND | O_CREAT, 0600);
    REAL(write)(file, ".", 1);
    close(file);
  }
  return at ? ++calls - atol(at) : -1;
}

static int fail(void) {
  if (!getenv("FAULT_FULL")) kill(getpid(), SIGKILL);
  errno = ENOSPC;
  return -1;
}

ssize_t write(int file, const void *bytes, size_t length) {
  struct stat about;
  long since = fstat(file, &about) == 0 && S_ISREG(about.st_mode) ? since_fault() : -1;
  if (since < 0) return REAL(write)(file, bytes, length);
  // The write that meets the fault gets half of its bytes out.
  if (since == 0) REAL(write)(file, bytes, length / 2);
  return fail();
}

int fsync(int file) { return since_fault() < 0 ? REAL(fsync)(file) : fail(); }

int mkdir(const char *path, mode_t mode) {
  return access(path, F_OK) == 0 || since_fault() < 0 ? REAL(mkdir)(path, mode) : fail();
}

int rename(const char *from, const char *to) {
  return since_fault() < 0 ? REAL(rename)(from, to) : fail();
}
