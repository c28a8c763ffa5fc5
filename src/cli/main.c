#include "cli/commands.h"

#include <stdio.h>

int main(void)
{
    puts("finegrind " FINEGRIND_VERSION);
    return STATUS_OK;
}
