#include "sampler/modules.h"

#include "base/hash_index.h"
#include "base/memory.h"
#include "base/prefix.h"
#include "process/mappings.h"
#include "sampler/kernel_symbols.h"
#include "symbols/call_frames.h"
#include "symbols/lines.h"

#include <string.h>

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
    static const char *const anonymous[] = {"//anon",         "/memfd:", "/dev/zero",
                                            "/anon_hugepage", "/SYSV",   NULL};
    if (starts_with_any(path, anonymous))
        return false;
    return path[0] == '/' || strcmp(path, OBJECT_VDSO_NAME) == 0;
}

uint32_t modules_add_mapped(struct modules *modules, pid_t process, const char *path,
                            uint64_t inode, uint64_t generation)
{
    struct mapping mapping = {.path = memory_copy_text(path)};
    mapping_clean_path(&mapping);
    bool has_file = is_file(mapping.path);
    /* All generated code of a process is one module. */
    uint32_t *index =
        has_file ? map_slot(&modules->index, hash_bytes(mapping.path, strlen(mapping.path)),
                            inode ^ generation << 32)
                 : map_slot(&modules->index, 0, (uint64_t)process);
    if (*index == MAP_ABSENT) {
        *index = (uint32_t)modules->all.count;
        VECTOR_PUSH(&modules->all,
                    (struct module){.path = has_file ? memory_copy_text(mapping.path) : NULL,
                                    .inode = inode,
                                    .deleted = mapping.deleted});
    }
    free(mapping.path);
    return *index;
}

static struct object *open_file(const struct module *module, struct object_search *search,
                                struct task task, uint64_t start, uint64_t end)
{
    struct mapping mapping = {start, end, .inode = module->inode, .deleted = module->deleted,
                              .path = module->path};
    char *path = mapping_reachable_path(task.thread, &mapping);
    struct error ignored;
    struct object *object = path ? object_open(path, search, &ignored) : NULL;
    free(path);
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
