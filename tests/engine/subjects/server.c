/* Does some work for each byte of its input. */
#include "subject.h"

SPENDER(work);

int main(void)
{
    for (char request; read(0, &request, 1) == 1;)
        work(1000);
}
