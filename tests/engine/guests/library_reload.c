/* dlopen finds libraries by $ORIGIN, and after dlclose another one takes the same address. */
#include "guest.h"

#include <dlfcn.h>

int main(void)
{
    for (int i = 0; i < 6; i++) {
        void *library = dlopen(i % 2 ? "$ORIGIN/libplugin2.so" : "$ORIGIN/libplugin1.so", RTLD_NOW);
        CHECK(library);
        CHECK_EQUAL(call_code(dlsym(library, "plugin_value")), 1 + i % 2);
        CHECK_EQUAL(dlclose(library), 0);
    }
}
