/* Built twice, with different values, into libraries of the same size. */
int plugin_value(void);

static __thread volatile int value = VALUE;

int plugin_value(void)
{
    return value;
}
