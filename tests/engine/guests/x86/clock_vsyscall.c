/* Old static programs call time() in the vsyscall page, which can only be executed. */
#include "../guest.h"

int main(void)
{
    static char maps[1 << 16];
    read_file("/proc/self/maps", maps, sizeof maps);
    require(strstr(maps, "[vsyscall]"));
    time_t seconds = ((time_t (*)(time_t *))0xffffffffff600400)(NULL);
    CHECK(labs(time(NULL) - seconds) < 20);
}
