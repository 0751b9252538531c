// Preloaded into a program, makes its disk slow, full or failing. disk-faults.js builds it and works its switch.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

// In the order of STATES in disk-faults.js.
enum { HEALTHY, NEARLY_FULL, FULL, FAILING_SYNCS };

#define REAL(name) static __typeof__(name) *real; if (!real) real = dlsym(RTLD_NEXT, #name)

static long delay_us, transfer_size;
static const char *folder;
// The one byte of the switch file, which the test changes while the program runs.
static const volatile char *state = "";

__attribute__((constructor)) static void start(void) {
  const char *delay = getenv("DISK_FAULTS_SYNC_DELAY_US"), *file = getenv("DISK_FAULTS_SWITCH");
  if (delay) delay_us = atol(delay);
  if (getenv("DISK_FAULTS_TRANSFER_SIZE")) transfer_size = atol(getenv("DISK_FAULTS_TRANSFER_SIZE"));
  if (!file) return;
  folder = strdup(getenv("DISK_FAULTS_FOLDER"));
  int fd = open(file, O_RDONLY);
  state = mmap(NULL, 1, PROT_READ, MAP_SHARED, fd, 0);
  if (state == MAP_FAILED) perror(file), abort();
  close(fd);
}

static int is_in_folder(const char *path) {
  size_t length = strlen(folder);
  return strncmp(path, folder, length) == 0 && (path[length] == '/' || path[length] == '\0');
}

static int fails(int fd, int when, int error) {
  if (*state != when) return 0;
  char link[32], path[PATH_MAX] = "";
  snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
  if (readlink(link, path, sizeof path - 1) < 0 || !is_in_folder(path)) return 0;
  errno = error;
  return 1;
}

#define SYNC(name) \
  int name(int fd) { \
    REAL(name); \
    struct timespec left = {delay_us / 1000000, delay_us % 1000000 * 1000}; \
    while (delay_us && nanosleep(&left, &left) < 0 && errno == EINTR) {} \
    return fails(fd, FAILING_SYNCS, EIO) ? -1 : real(fd); \
  }
SYNC(fsync)
SYNC(fdatasync)

// A full disk refuses even to overwrite, as a copy-on-write file system does.
ssize_t write(int fd, const void *data, size_t size) {
  REAL(write);
  return fails(fd, FULL, ENOSPC) ? -1 : real(fd, data, size);
}

#define PWRITE(name, offset_type) \
  ssize_t name(int fd, const void *data, size_t size, offset_type at) { \
    REAL(name); \
    return fails(fd, FULL, ENOSPC) ? -1 : real(fd, data, size, at); \
  }
PWRITE(pwrite, off_t)
PWRITE(pwrite64, off64_t)

// A nearly full disk has one megabyte left. Blocks stay in their own unit, f_frsize, whatever the size of a transfer.
#define STATFS(name) \
  int name(const char *path, struct name *disk) { \
    REAL(name); \
    int result = real(path, disk), now = *state; \
    if (result == 0 && (now == NEARLY_FULL || now == FULL) && is_in_folder(path)) \
      disk->f_bavail = disk->f_bfree = now == FULL ? 0 : (1 << 20) / disk->f_frsize; \
    if (result == 0 && transfer_size && is_in_folder(path)) disk->f_bsize = transfer_size; \
    return result; \
  }
STATFS(statfs)
STATFS(statfs64)
