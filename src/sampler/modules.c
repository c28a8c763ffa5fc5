#include "sampler/modules.h"

#include "base/hash_index.h"
#include "base/memory.h"
#include "sampler/kernel_symbols.h"
#include "symbols/call_frames.h"
#include "symbols/lines.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#define DELETED_SUFFIX " (deleted)"

void modules_init(struct modules *modules, struct object_search *search)
{
    *modules = (struct modules){.search = search};
    for (int i = 0; i < FIXED_MODULE_COUNT; i++)
        VECTOR_PUSH(&modules->all, (struct module){.opened = true});
}

void modules_free(struct modules *modules)
{
    for (size_t i = 0; i < modules->all.count; i++) {
        struct module *module = &modules->all.items[i];
        if (module->preparing)
            pthread_join(module->preparer, NULL);
        object_close(module->object);
        jit_map_close(module->jit_map);
        free(module->path);
    }
    kernel_symbols_close(modules->kernel_symbols);
    VECTOR_FREE(&modules->all);
    map_free(&modules->index);
}

static bool is_file(const char *path)
{
    static const char *const anonymous[] = {"//anon", "/memfd:", "/dev/zero", "/anon_hugepage",
                                            "/SYSV"};
    for (size_t i = 0; i < COUNT_OF(anonymous); i++)
        if (strncmp(path, anonymous[i], strlen(anonymous[i])) == 0)
            return false;
    return path[0] == '/' || strcmp(path, OBJECT_VDSO_NAME) == 0;
}

uint32_t modules_add_mapped(struct modules *modules, pid_t process, const char *path,
                            uint64_t inode, uint64_t generation)
{
    struct module module = {.inode = inode};
    size_t length = strlen(path);
    size_t suffix = strlen(DELETED_SUFFIX);
    module.deleted = length > suffix && strcmp(path + length - suffix, DELETED_SUFFIX) == 0;
    length -= module.deleted ? suffix : 0;
    /* All generated code of a process is one module. */
    uint32_t *index = is_file(path) ? map_slot(&modules->index, hash_bytes(path, length),
                                               inode ^ generation << 32)
                                    : map_slot(&modules->index, 0, (uint64_t)process);
    if (*index == MAP_ABSENT) {
        *index = (uint32_t)modules->all.count;
        module.path = is_file(path) ? memory_format("%.*s", (int)length, path) : NULL;
        VECTOR_PUSH(&modules->all, module);
    }
    return *index;
}

/* The path may lead elsewhere by now, or only inside the process's container. */
static struct object *open_file(const struct module *module, struct object_search *search,
                                struct task task, uint64_t start, uint64_t end)
{
    char *paths[] = {
        memory_copy_text(module->path),
        memory_format("/proc/%d/root%s", (int)task.thread, module->path),
        memory_format("/proc/%d/exe", (int)task.thread),
        memory_format("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, (int)task.process, start, end),
    };
    struct error ignored;
    struct object *object = NULL;
    struct stat status;
    for (size_t i = 0; i < COUNT_OF(paths) && !object; i++)
        if (stat(paths[i], &status) == 0 && status.st_ino == module->inode)
            object = object_open(paths[i], search, &ignored);
    /* An overlay file system may report the inode of the layer below. */
    for (size_t i = 2; i-- > 0 && !object && !module->deleted;)
        object = object_open(paths[i], search, &ignored);
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        free(paths[i]);
    return object;
}

static void *prepare(void *object)
{
    lines_prepare(object);
    return NULL;
}

struct module *modules_open(struct modules *modules, uint32_t index, struct task task,
                            uint64_t start, uint64_t end)
{
    struct module *module = &modules->all.items[index];
    if (module->opened)
        return module;
    module->opened = true;
    struct error ignored;
    if (!module->path)
        module->jit_map = jit_map_open(task.process);
    else if (module->path[0] == '/')
        module->object = open_file(module, modules->search, task, start, end);
    else
        module->object = object_open_vdso(modules->search, &ignored);
    if (module->object && object_info(module->object)->has_debug_info) {
        /* Opening the unwind tables later would wait for the preparer, and samples would be lost.
         */
        call_frames_prepare(module->object);
        module->preparing = pthread_create(&module->preparer, NULL, prepare, module->object) == 0;
    }
    return module;
}

struct kernel_symbols *modules_kernel_symbols(struct modules *modules)
{
    if (!modules->kernel_symbols)
        modules->kernel_symbols = kernel_symbols_open();
    return modules->kernel_symbols;
}
