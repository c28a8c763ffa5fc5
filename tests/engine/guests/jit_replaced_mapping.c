/* Other code comes to the same address by munmap, MAP_FIXED, mremap, madvise and shmat. */
#include "guest.h"

#include <sys/shm.h>

static char *map_function(char *address, int flags, int value)
{
    char bytes[FUNCTION_BYTES];
    int file = memfd_create("code", 0);
    write_function(bytes, value);
    CHECK_EQUAL(write(file, bytes, sizeof bytes), sizeof bytes);
    char *code = mmap(address, PAGE, READ_EXECUTE, MAP_PRIVATE | flags, file, 0);
    CHECK_EQUAL(call_code(code), value);
    return code;
}

int main(void)
{
    char *code = map_function(NULL, 0, 1);
    munmap(code, PAGE);
    map_function(code, MAP_FIXED_NOREPLACE, 2);
    map_function(code, MAP_FIXED, 3);
    CHECK_EQUAL(mremap(map_function(NULL, 0, 4), PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, code),
                code);
    CHECK_EQUAL(call_code(code), 4);

    mprotect(code, PAGE, READ_WRITE);
    write_function(code, 5);
    mprotect(code, PAGE, READ_EXECUTE);
    CHECK_EQUAL(call_code(code), 5);
    madvise(code, PAGE, MADV_DONTNEED);
    CHECK_EQUAL(call_code(code), 4);

    munmap(code, PAGE);
    for (int value = 6; value < 8; value++) {
        int segment = shmget(IPC_PRIVATE, PAGE, 0700);
        void *attached = shmat(segment, code, SHM_EXEC);
        shmctl(segment, IPC_RMID, NULL);
        CHECK_EQUAL(attached, code);
        write_function(code, value);
        CHECK_EQUAL(call_code(code), value);
        shmdt(code);
    }
}
