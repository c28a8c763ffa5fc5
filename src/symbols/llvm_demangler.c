#include "symbols/llvm_demangler.h"

#include "base/memory.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#ifdef WITHOUT_LLVMDemangle

char *llvm_demangle(const char *mangled)
{
    (void)mangled;
    return NULL;
}

#else

struct string_view {
    size_t length;
    const char *text;
};

char *itanium_demangle(struct string_view mangled, bool with_parameters) __asm__(
    "_ZN4llvm15itaniumDemangleESt17basic_string_viewIcSt11char_traitsIcEEb");

char *llvm_demangle(const char *mangled)
{
    enum {
        LONGEST_NAME = 16384 /* it recurses without a limit, up to once for each character */
    };
    size_t length = strlen(mangled);
    return length > LONGEST_NAME ? NULL
                                 : itanium_demangle((struct string_view){length, mangled}, true);
}

/* All that the archive wants of C++'s run-time library, which would take longer to load than the
 * rest of this program. It throws nothing, and never looks at its types. Each is weak and hidden,
 * for the sake of programs that do link that library. */
#define STANDS_FOR(symbol) __asm__(symbol) __attribute__((weak, visibility("hidden")))
#if SIZE_MAX > UINT32_MAX
#define SIZE_TYPE "m"
#else
#define SIZE_TYPE "j"
#endif

void *cxx_new(size_t bytes) STANDS_FOR("_Znw" SIZE_TYPE);
void cxx_delete(void *object) STANDS_FOR("_ZdlPv" SIZE_TYPE);
void cxx_terminate(void) STANDS_FOR("_ZSt9terminatev");
void cxx_assertion_failed(void) STANDS_FOR("_ZSt21__glibcxx_assert_failPKciS0_S0_");
void *const cxx_class_type[3] STANDS_FOR("_ZTVN10__cxxabiv117__class_type_infoE");
void *const cxx_derived_type[3] STANDS_FOR("_ZTVN10__cxxabiv120__si_class_type_infoE");

void *cxx_new(size_t bytes)
{
    return memory_resize(NULL, bytes, 1);
}

void cxx_delete(void *object)
{
    free(object);
}

void cxx_terminate(void)
{
    abort();
}

void cxx_assertion_failed(void)
{
    abort();
}

#endif
