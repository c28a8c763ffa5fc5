#include "symbols/names.h"

#include "base/memory.h"
#include "base/path.h"
#include "symbols/llvm_demangler.h"

#include <demangle.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static bool is_below_main(const char *name)
{
    static const char *const with_clones[] = {"__libc_start_main", "__libc_start_call_main",
                                              "generic_start_main"};
    size_t length = (size_t)(strchrnul(name, '.') - name);
    for (size_t i = 0; i < COUNT_OF(with_clones); i++)
        if (strlen(with_clones[i]) == length && memcmp(name, with_clones[i], length) == 0)
            return true;
    return strcmp(name, "_start") == 0;
}

/* libiberty comes first, since its spelling is Callgrind's, which users' patterns rely on. */
static char *demangle_name(const char *mangled)
{
    char *plain = cplus_demangle(mangled, DMGL_AUTO | DMGL_PARAMS | DMGL_ANSI);
    plain = plain ? plain : llvm_demangle(mangled);
    return plain ? plain : memory_copy_text(mangled);
}

char *name_of_symbol(const char *raw_name, bool demangle)
{
    if (is_below_main(raw_name))
        return memory_copy_text("(below main)");
    if (!demangle || raw_name[0] != '_' || (raw_name[1] != 'Z' && raw_name[1] != 'R'))
        return memory_copy_text(raw_name);
    const char *version = strchr(raw_name, '@');
    if (!version)
        return demangle_name(raw_name);
    char *mangled = memory_format("%.*s", (int)(version - raw_name), raw_name);
    char *plain = demangle_name(mangled), *name = memory_format("%s%s", plain, version);
    free(plain);
    free(mangled);
    return name;
}

char *name_of_offset(const char *object_path, uint64_t address)
{
    return memory_format("%s+0x%" PRIx64, path_suffix(object_path, 1), address);
}

bool name_parse_offset(const char *name, size_t length, uint64_t *address)
{
    size_t start = length;
    while (start > 0 && strchr("0123456789abcdef", name[start - 1]))
        start--;
    size_t digits = length - start;
    if (digits == 0 || digits > 16 || start < 2 || memcmp(name + start - 2, "0x", 2) != 0)
        return false;
    if (start == 2 ? digits != 8 && digits != 16 : name[start - 3] != '+')
        return false;
    char text[17] = {0};
    memcpy(text, name + start, digits);
    *address = strtoull(text, NULL, 16);
    return true;
}
