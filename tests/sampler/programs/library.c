/* Loaded by shapes.c. */
void in_library(void (*work)(void));

static volatile int calls;

void in_library(void (*work)(void))
{
    work();
    calls++;
}
