/* Makes code, names it in a perf map, and runs it 50 times. Prints the map's path. */
#include "subject.h"

int main(void)
{
    char *code = map_pages(1, READ_WRITE_EXECUTE), path[64];
    write_function(code, 1);
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    fprintf(map, "%lx 6 JS:*hot function\n", (long)code);
    fclose(map);
    for (int i = 0; i < 50; i++)
        call_code(code);
    puts(path);
}
