#include "symbols/debug_search.h"

#include "base/memory.h"
#include "base/path.h"
#include "symbols/build_id_index.h"
#include "symbols/debuginfod.h"

#include <elfutils/libdwelf.h>
#include <libdeflate.h>
#include <libgen.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define SYSTEM_DEBUG_DIR "/usr/lib/debug"

struct hunt {
    struct object_search *search;
    const char *build_id;          /* "" if unknown */
    const struct elf_file *object; /* whose debug file is wanted; else NULL */
    const char *link_name;         /* from the object's .gnu_debuglink; else NULL */
    GElf_Word link_checksum;
    struct elf_file *found;
    char *refused_path, *refused_build_id;
};

static struct object_search no_search;

struct elf_file *debug_search_open(const struct object_search *search, const char *path,
                                   struct error *error)
{
    if (search && search->copies_plugins_only) {
        struct elf_file *mapped = elf_file_open(path, error);
        if (!mapped || object_is_packaged(path) || elf_file_is_program(mapped))
            return mapped;
        elf_file_close(mapped);
    }
    return elf_file_open_copy(path, search ? search->largest_copy : 0, error);
}

static bool have_same_code(const struct elf_file *left, const struct elf_file *right)
{
    GElf_Shdr left_header;
    GElf_Shdr right_header;
    Elf_Data *left_code = elf_file_section_data(left, ".text", &left_header);
    Elf_Data *right_code = elf_file_section_data(right, ".text", &right_header);
    return left_code && right_code && left_header.sh_addr == right_header.sh_addr &&
           left_code->d_size == right_code->d_size &&
           memcmp(left_code->d_buf, right_code->d_buf, left_code->d_size) == 0;
}

static bool is_same_build(const struct hunt *hunt, const struct elf_file *file)
{
    if (*hunt->build_id)
        return strcmp(file->build_id, hunt->build_id) == 0;
    if (!hunt->object || have_same_code(hunt->object, file))
        return true;
    return hunt->link_name && libdeflate_crc32(0, file->bytes, file->size) == hunt->link_checksum;
}

static bool adds_something(const struct elf_file *object, const struct elf_file *file)
{
    return elf_file_has_debug_info(file) ||
           (elf_file_has_symbol_table(file) && !elf_file_has_symbol_table(object));
}

/* Does nothing once a file is found. */
__attribute__((format(printf, 2, 3))) static void try_path(struct hunt *hunt, const char *format,
                                                           ...)
{
    if (hunt->found)
        return;
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    struct elf_file *file =
        length < (int)sizeof path ? debug_search_open(hunt->search, path, NULL) : NULL;
    if (file && (!hunt->object || adds_something(hunt->object, file))) {
        if (is_same_build(hunt, file)) {
            hunt->found = file;
            return;
        }
        if (!hunt->refused_path) {
            hunt->refused_path = memory_copy_text(path);
            hunt->refused_build_id = memory_copy_text(file->build_id);
        }
    }
    elf_file_close(file);
}

static void try_build_id_folders(struct hunt *hunt)
{
    const struct object_search *search = hunt->search;
    const char *id = hunt->build_id;
    if (strlen(id) < 4 || id[strspn(id, "0123456789abcdef")])
        return;
    for (size_t i = 0; i < search->debug_dirs.count; i++)
        try_path(hunt, "%s/.build-id/%.2s/%s.debug", search->debug_dirs.items[i], id, id + 2);
    for (size_t i = 0; i < search->sysroots.count; i++)
        try_path(hunt, "%s" SYSTEM_DEBUG_DIR "/.build-id/%.2s/%s.debug", search->sysroots.items[i],
                 id, id + 2);
    try_path(hunt, SYSTEM_DEBUG_DIR "/.build-id/%.2s/%s.debug", id, id + 2);
}

/* The places where users put a twin: under its own name, or any, in a debug folder. */
static void try_debug_dirs(struct hunt *hunt, const char *path)
{
    const char *name = path_suffix(path, 1);
    for (size_t i = 0; i < hunt->search->debug_dirs.count; i++) {
        const char *folder = hunt->search->debug_dirs.items[i];
        try_path(hunt, "%s/%s", folder, path);
        try_path(hunt, "%s/%s.debug", folder, path);
        try_path(hunt, "%s/%s", folder, name);
        try_path(hunt, "%s/%s.debug", folder, name);
    }
}

static void try_everything_by_build_id(struct hunt *hunt)
{
    if (hunt->found || !*hunt->build_id)
        return;
    const char *path;
    for (size_t i = 0;
         !hunt->found && (path = build_id_index_next(hunt->search, hunt->build_id, &i));)
        try_path(hunt, "%s", path);
    char *fetched = hunt->found || hunt->search->offline ? NULL : debuginfod_fetch(hunt->build_id);
    if (fetched)
        try_path(hunt, "%s", fetched);
    free(fetched);
}

/* Returns the path within the sysroot that holds it, or else the whole path. */
static const char *path_on_target(const struct object_search *search, const char *path)
{
    for (size_t i = 0; i < search->sysroots.count; i++) {
        size_t length = strlen(search->sysroots.items[i]);
        while (length > 0 && search->sysroots.items[i][length - 1] == '/')
            length--;
        if (strncmp(path, search->sysroots.items[i], length) == 0 && path[length] == '/')
            return path + length;
    }
    return path;
}

/* The folder that really holds a file, released with free(). */
static char *folder_of(const char *path)
{
    char *real_path = realpath(path, NULL);
    char *copy = real_path ? real_path : memory_copy_text(path);
    char *folder = memory_copy_text(dirname(copy));
    free(copy);
    return folder;
}

static void try_debug_link(struct hunt *hunt)
{
    const struct object_search *search = hunt->search;
    const char *name = hunt->link_name;
    if (hunt->found || !name)
        return;
    char *folder = folder_of(hunt->object->path);
    const char *target_folder = path_on_target(search, folder);
    try_path(hunt, "%s/%s", folder, name);
    try_path(hunt, "%s/.debug/%s", folder, name);
    for (size_t i = 0; i < search->debug_dirs.count; i++) {
        try_path(hunt, "%s/%s", search->debug_dirs.items[i], name);
        try_path(hunt, "%s/%s/%s", search->debug_dirs.items[i], target_folder, name);
    }
    for (size_t i = 0; i < search->sysroots.count; i++)
        try_path(hunt, "%s" SYSTEM_DEBUG_DIR "/%s/%s", search->sysroots.items[i], target_folder,
                 name);
    try_path(hunt, SYSTEM_DEBUG_DIR "/%s/%s", folder, name);
    free(folder);
}

static void try_sysroots(struct hunt *hunt, const char *path)
{
    for (size_t i = 0; i < hunt->search->sysroots.count; i++)
        try_path(hunt, "%s/%s", hunt->search->sysroots.items[i], path + (path[0] == '/'));
}

static struct elf_file *end_hunt(struct hunt *hunt)
{
    free(hunt->refused_path);
    free(hunt->refused_build_id);
    return hunt->found;
}

struct elf_file *debug_search_object(struct object_search *search, const char *path,
                                     const char *build_id, struct error *error)
{
    struct hunt hunt = {.search = search ? search : &no_search, .build_id = build_id};
    try_sysroots(&hunt, path);
    try_path(&hunt, "%s", path);
    try_debug_dirs(&hunt, path);
    try_build_id_folders(&hunt);
    try_everything_by_build_id(&hunt);
    if (hunt.refused_path)
        error_set(error,
                  "%s " OBJECT_REFUSAL ": its build id is %s, and the profile's %s has %s; give "
                  "--debug-dir with the files of that build",
                  hunt.refused_path, *hunt.refused_build_id ? hunt.refused_build_id : "missing",
                  path, build_id);
    else
        error_set(error,
                  "cannot find %s; give --debug-dir=FOLDER if a copy of it is in FOLDER, or "
                  "--sysroot=ROOT if one has that path below ROOT",
                  path);
    return end_hunt(&hunt);
}

struct elf_file *debug_search_debug_file(struct object_search *search,
                                         const struct elf_file *object, char **refused_path)
{
    struct hunt hunt = {
        .search = search ? search : &no_search, .build_id = object->build_id, .object = object};
    const char *target_path = path_on_target(hunt.search, object->path);
    hunt.link_name = dwelf_elf_gnu_debuglink(object->elf, &hunt.link_checksum);
    try_build_id_folders(&hunt);
    try_debug_link(&hunt);
    try_debug_dirs(&hunt, target_path);
    try_sysroots(&hunt, target_path);
    try_everything_by_build_id(&hunt);
    *refused_path = hunt.refused_path;
    hunt.refused_path = NULL;
    return end_hunt(&hunt);
}

struct elf_file *debug_search_shared_file(struct object_search *search,
                                          const struct elf_file *debug_file, const char *name,
                                          const char *build_id)
{
    struct hunt hunt = {.search = search ? search : &no_search, .build_id = build_id};
    if (name[0] == '/') {
        try_sysroots(&hunt, name);
        try_path(&hunt, "%s", name);
    } else {
        char *folder = folder_of(debug_file->path);
        try_path(&hunt, "%s/%s", folder, name);
        free(folder);
    }
    try_debug_dirs(&hunt, name);
    try_build_id_folders(&hunt);
    try_everything_by_build_id(&hunt);
    return end_hunt(&hunt);
}

struct elf_file *debug_search_package(struct object_search *search, const char *object_path,
                                      const char *debug_path)
{
    struct hunt hunt = {.search = search ? search : &no_search, .build_id = ""};
    char *path = memory_format("%s.dwp", object_path);
    try_path(&hunt, "%s", path);
    if (debug_path) {
        char *folder = folder_of(debug_path);
        try_path(&hunt, "%s.dwp", debug_path);
        try_path(&hunt, "%s/%s", folder, path_suffix(path, 1));
        free(folder);
    }
    try_debug_dirs(&hunt, path_on_target(hunt.search, path));
    try_path(&hunt, SYSTEM_DEBUG_DIR "/%s", path);
    free(path);
    return end_hunt(&hunt);
}
