/* posix_spawn reports a failed exec to the parent; system and popen work. */
#include "guest.h"

#include <spawn.h>

int main(void)
{
    pid_t child;
    char *arguments[] = {"sh", "-c", "exit 3", NULL}, line[16];
    CHECK_EQUAL(posix_spawn(&child, "/no/such/program", NULL, NULL, arguments, environ), ENOENT);
    CHECK_EQUAL(posix_spawnp(&child, "sh", NULL, NULL, arguments, environ), 0);
    CHECK_EQUAL(wait_for(child), 3);
    CHECK_EQUAL(system("exit 4"), 4 << 8);
    FILE *output = popen("echo hello", "r");
    CHECK(fgets(line, sizeof line, output) && strcmp(line, "hello\n") == 0);
    CHECK_EQUAL(pclose(output), 0);
}
