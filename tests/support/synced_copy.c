/* Preloaded into the agent to simulate a power cut: each file that is synced is copied to $SYNCED_COPY, which thus
   holds only what the disk has been made to promise. While $STALL_FILE exists, a sync does not return. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static void name_copy(char *copy, const char *path) {
    const char *slash = strrchr(path, '/');
    snprintf(copy, PATH_MAX, "%s/%s", getenv("SYNCED_COPY"), slash ? slash + 1 : path);
}

int fsync(int fd) {
    char link[64], path[PATH_MAX] = {0}, copy[PATH_MAX], partial[PATH_MAX + 16], block[65536];
    struct stat about;
    while (access(getenv("STALL_FILE"), F_OK) == 0) usleep(10000);
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    if (fstat(fd, &about) || !S_ISREG(about.st_mode) || readlink(link, path, sizeof path - 1) < 0) return 0;
    name_copy(copy, path);
    snprintf(partial, sizeof partial, "%s.partial", copy);
    int out = open(partial, O_WRONLY | O_CREAT | O_TRUNC, 0644);
    ssize_t got;
    for (off_t at = 0; (got = pread(fd, block, sizeof block, at)) > 0; at += got)
        if (write(out, block, got) != got) abort();
    close(out);
    return rename(partial, copy);
}

int fdatasync(int fd) { return fsync(fd); }

int unlink(const char *path) {
    char copy[PATH_MAX];
    name_copy(copy, path);
    syscall(SYS_unlinkat, AT_FDCWD, copy, 0);
    return syscall(SYS_unlinkat, AT_FDCWD, path, 0);
}
