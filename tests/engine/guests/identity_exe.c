/* Every spelling of /proc/self/exe leads to the program. */
#include "guest.h"

static void check_link(int folder, const char *link, const char *program)
{
    char target[PATH_MAX] = "";
    struct stat expected, found;
    CHECK_EQUAL(readlinkat(folder, link, target, sizeof target), strlen(program));
    CHECK(strcmp(target, program) == 0);
    stat(program, &expected);
    CHECK(fstatat(folder, link, &found, 0) == 0 && found.st_ino == expected.st_ino);
    CHECK(fstat(openat(folder, link, O_RDONLY), &found) == 0 && found.st_ino == expected.st_ino);
    CHECK(fstatat(folder, link, &found, AT_SYMLINK_NOFOLLOW) == 0 && S_ISLNK(found.st_mode));
}

int main(int argc, char **argv)
{
    char *program = realpath(argv[0], NULL), by_pid[32], cut[4] = "...";
    snprintf(by_pid, sizeof by_pid, "/proc/%d/exe", getpid());
    check_link(AT_FDCWD, "/proc/self/exe", program);
    check_link(AT_FDCWD, "/proc/thread-self/exe", program);
    check_link(AT_FDCWD, by_pid, program);
    CHECK_EQUAL(readlink("/proc/self/exe", cut, 2), 2);
    CHECK(cut[1] == program[1] && cut[2] == '.');
    check_link(open("/proc/self", O_PATH), "exe", program);
}
