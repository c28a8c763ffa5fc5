/* Two functions jump to each other three million times each, as a threaded interpreter's do. Each
 * jump is a call, and the path must not grow with them. */
#include "subject.h"

void ping(long rounds);
ASSEMBLY(".type ping, @function; ping: nop; " BY_PROCESSOR(
    "jmp", "b") " pong; .size ping, . - ping;"
                ".type pong, @function; pong: " BY_PROCESSOR(
                    "dec %rdi; jnz", "subs x0, x0, 1; b.ne") " ping; ret; .size pong, . - pong");

SPENDER(afterwards);

int main(void)
{
    ping(3000000);
    afterwards(5);
}
