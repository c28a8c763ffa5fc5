/* Does some work, and then the first instruction of a memory copy in MOPS. */
#include "subjects/subject.h"

SPENDER(work);

int main(void)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    work(1000);
    __asm__ volatile(".inst 0x19010440");
}
