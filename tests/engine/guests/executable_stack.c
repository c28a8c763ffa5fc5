/* A program marked for it may run code on its stack, as GCC's nested functions do. */
#include "guest.h"

int main(void)
{
    for (int i = 0; i < 10; i++) {
        _Alignas(4) char code[FUNCTION_BYTES];
        write_function(code, i);
        CHECK_EQUAL(call_code(code), i);
    }
}
