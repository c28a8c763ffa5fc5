#include "formats/gmon/gmon.h"
#include "symbols/lines.h"
#include "symbols/names.h"

#include <elf.h>

enum {
    FILE_LIMIT_MIB = 1024,
    PROLOGUE_BYTES = 256, /* a function calls mcount within this many */
    ROUNDING_BYTES = 16   /* the C library rounds the end of the code up */
};

struct locator {
    struct profile *profile;
    struct object *object;
};

static uint32_t file_name(const struct locator *locator, struct source_line line)
{
    return line.file ? profile_intern(locator->profile, line.file) : PROFILE_UNKNOWN;
}

static struct profile_place locate(void *context, uint64_t address)
{
    const struct locator *locator = context;
    struct source_line found = lines_find(locator->object, address);
    return (struct profile_place){address, file_name(locator, found), found.line};
}

/* Only the functions that the data touches enter the profile. */
static void name_function(struct locator *locator, struct gmon_program *program, uint64_t address)
{
    const struct gmon_function *found = gmon_function_at(program, address);
    if (!found || found->function != PROFILE_NONE)
        return;
    size_t index = (size_t)(found - program->functions.items);
    char *name = name_of_symbol(object_info(locator->object)->functions[index].raw_name, true);
    uint32_t file = file_name(locator, lines_find_definition(locator->object, found->start));
    struct profile_function function = {profile_intern(locator->profile, name), file,
                                        program->object};
    program->functions.items[index].function = profile_add_function(locator->profile, function);
    free(name);
}

static void describe_program(struct locator *locator, const struct gmon_data *data,
                             struct gmon_program *program)
{
    struct profile *profile = locator->profile;
    const struct object_info *info = object_info(locator->object);
    char *path = realpath(info->path, NULL);
    program->object =
        profile_add_object(profile, profile_intern(profile, path ? path : info->path));
    free(path);
    struct profile_object *object = &profile->objects.items[program->object];
    object->machine = info->machine;
    object->build_id = *info->build_id ? profile_intern(profile, info->build_id) : PROFILE_UNKNOWN;
    for (size_t i = 0; i < info->function_count; i++) {
        const struct object_function *function = &info->functions[i];
        VECTOR_PUSH(&program->functions,
                    (struct gmon_function){function->start, function->start + function->size,
                                           PROFILE_NONE});
    }
    for (size_t i = 0; i < data->arcs.count; i++) {
        name_function(locator, program, data->arcs.items[i].from);
        name_function(locator, program, data->arcs.items[i].to);
    }
    for (size_t i = 0; i < data->bins.count; i++) {
        name_function(locator, program, data->bins.items[i].start);
        name_function(locator, program, data->bins.items[i].end - 1);
    }
}

/* The file has no build id, but it says where the code ends, and calls land in prologues. */
static bool check_program(struct loader *loader, const struct gmon_data *data,
                          const struct gmon_program *program, const struct object_info *info)
{
    if (!info->has_symbol_table)
        return error_set(loader->error,
                         "%s has no symbols to name the addresses in %s; give --exe the program as "
                         "it was before stripping",
                         info->path, data->name);
    bool ends_alike = !data->code_end;
    for (size_t i = 0; i < info->segment_count; i++) {
        const struct object_segment *segment = &info->segments[i];
        ends_alike |= segment->executable && data->code_end >= info->text.start + info->text.size &&
                      data->code_end <= segment->address + segment->memory_bytes + ROUNDING_BYTES;
    }
    bool calls_land = true;
    for (size_t i = 0; i < data->arcs.count; i++) {
        const struct gmon_function *callee = gmon_function_at(program, data->arcs.items[i].to);
        calls_land &= callee && data->arcs.items[i].to - callee->start < PROLOGUE_BYTES;
    }
    if (!ends_alike && !calls_land)
        return error_set(loader->error,
                         "%s was not written by %s, or it was rebuilt since; run it again",
                         data->name, info->path);
    if (!ends_alike)
        profile_warn(loader->profile,
                     "%s covers other addresses than the code of %s; if that was rebuilt since, "
                     "the names are wrong",
                     data->name, info->path);
    return true;
}

bool gmon_read(struct loader *loader, struct input *input)
{
    if (!loader->options->executable)
        return error_set(loader->error,
                         "%s is a gprof profile, which holds only addresses; name the program that "
                         "wrote it with --exe=FILE",
                         input->name);
    struct locator locator = {loader->profile,
                              object_open(loader->options->executable, NULL, loader->error)};
    if (!locator.object)
        return false;
    const struct object_info *info = object_info(locator.object);
    size_t address_bytes = info->machine == EM_ARM || info->machine == EM_386 ? 4 : 8;
    struct gmon_data data = {.name = input->name};
    struct gmon_program program = {.locate = locate, .context = &locator};
    bool done =
        input_read_all(input, FILE_LIMIT_MIB, "a gmon.out", loader->error) &&
        gmon_parse(&data, input->bytes.items, input->bytes.count, address_bytes, loader->error);
    if (done) {
        data.cut |= input->cut;
        describe_program(&locator, &data, &program);
        done = check_program(loader, &data, &program, info) && gmon_build(loader, &data, &program);
    }
    VECTOR_FREE(&program.functions);
    gmon_data_free(&data);
    object_close(locator.object);
    return done;
}
