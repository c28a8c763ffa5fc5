/* A #! line gives its interpreter one optional argument, and may name another script. */
#include "guest.h"

static void write_script(const char *name, const char *interpreter, const char *rest)
{
    int file = open(name, O_WRONLY | O_CREAT | O_TRUNC, 0755);
    dprintf(file, "#! %s%s", interpreter, rest);
    close(file);
}

int main(int argc, char **argv)
{
    if (argc == 1) {
        CHECK_EQUAL(symlink(argv[0], "interpreter"), 0);
        write_script("inner", "./interpreter", "  two words \nignored\n");
        write_script("outer", "./inner", "\n");
        execl("./outer", "dropped", "last", NULL);
    }
    static const char *const expected[] = {"./interpreter", "two words", "./inner", "./outer",
                                           "last"};
    CHECK_EQUAL(argc, 5);
    for (int i = 0; i < 5; i++)
        CHECK(strcmp(argv[i], expected[i]) == 0);
}
