/* An AddressSanitizer build maps its shadow memory, sees a poisoned byte, and passes the leak
 * check, which stops the threads with ptrace from a clone. */
#include "guest.h"

#include <sanitizer/asan_interface.h>

static void *worker(void *unused)
{
    char *block = calloc(1, 10);
    CHECK(!__asan_address_is_poisoned(block + 9) && __asan_address_is_poisoned(block + 10));
    free(block);
    return NULL;
}

int main(void)
{
    join_thread(start_thread(worker, NULL));
}
