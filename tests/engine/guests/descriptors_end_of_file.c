/* When the program and its child close a pipe, nobody else holds it open. */
#include "guest.h"

int main(void)
{
    int data[2], release[2];
    char byte;
    CHECK(pipe(data) == 0 && pipe(release) == 0);
    pid_t child = fork();
    close(data[1]);
    if (child == 0) {
        close(release[1]);
        _exit((int)read(release[0], &byte, 1));
    }
    CHECK_EQUAL(read(data[0], &byte, 1), 0);
    close(release[1]);
    CHECK_EQUAL(wait_for(child), 0);
}
