/* The profile goes where the run began, even if the program ends in a folder that is gone. */
#include "guest.h"

int main(void)
{
    CHECK_EQUAL(mkdir("elsewhere", 0700), 0);
    CHECK_EQUAL(chdir("elsewhere"), 0);
    CHECK_EQUAL(rmdir("../elsewhere"), 0);
    umask(0777);
}
