/* Stands in for a symbolic link to `tutti` in a wheel, which cannot hold one. A shell script would drop the variables
 * whose names it does not like, and could not pass on the name that it was called by. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int count, char **arguments) {
    static char path[PATH_MAX + sizeof "tutti"];
    const char *name = count > 0 ? arguments[0] : "tutti";
    if (readlink("/proc/self/exe", path, PATH_MAX) < 0) {
        fprintf(stderr, "%s: cannot find where Tutti is installed: /proc/self/exe: %s\n", name, strerror(errno));
        return 1;
    }
    strcpy(strrchr(path, '/') + 1, "tutti");
    execv(path, arguments);
    int cause = errno;
    fprintf(stderr, "%s: cannot run %s: %s\n", name, path, strerror(cause));
    return cause == ENOENT ? 127 : 126;
}
