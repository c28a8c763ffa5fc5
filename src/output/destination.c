#include "output/destination.h"

#include "base/memory.h"
#include "output/log.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_own_mode(const struct destination *destination)
{
    return destination->options->compat_mode == COMPAT_NONE;
}

/* Such a name would mean another file to the recorder, whose descriptors are its own. */
static int named_descriptor(const char *name)
{
    static const char *const folders[] = {"/dev/fd/", "/proc/self/fd/"};
    if (strcmp(name, "/dev/stdout") == 0)
        return STDOUT_FILENO;
    if (strcmp(name, "/dev/stderr") == 0)
        return STDERR_FILENO;
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        size_t length = strlen(folders[i]);
        if (strncmp(name, folders[i], length) != 0)
            continue;
        char *end;
        long number = strtol(name + length, &end, 10);
        return *end || end == name + length ? -1 : (int)number;
    }
    return -1;
}

/* Permissions do not tell all: root passes them on file systems that make no files. */
static bool can_write_file(const char *name, struct error *error)
{
    struct output trial;
    if (!output_check(name, error))
        return false;
    if (access(name, F_OK) == 0)
        return true;
    if (!output_open(&trial, name, error))
        return false;
    output_abandon(&trial);
    return true;
}

bool destination_open(struct destination *destination, const struct record_options *options,
                      struct output_name_values values, struct error *error)
{
    *destination = (struct destination){.options = options, .descriptor = -1};
    clock_gettime(CLOCK_REALTIME, &destination->start);
    bool dash = is_own_mode(destination) && strcmp(options->output, "-") == 0;
    char *name = output_name_expand(dash ? "/dev/stdout" : options->output, values, error);
    destination->name = name;
    if (!name)
        return false;
    struct stat status;
    if (named_descriptor(name) >= 0)
        destination->descriptor = log_copy_descriptor(named_descriptor(name));
    else if (stat(name, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
        destination->descriptor = log_move_descriptor(open(name, O_WRONLY | O_CLOEXEC | O_NOCTTY));
    else
        return can_write_file(name, error);
    return destination->descriptor >= 0 ||
           error_set(error, "cannot write %s: %s; choose another output path", name,
                     strerror(errno));
}

static char *child_name(const struct destination *parent, struct output_name_values values)
{
    struct error error;
    const char *pattern = parent->options->output;
    char *name = parent->descriptor < 0 ? output_name_expand(pattern, values, &error) : NULL;
    if (!name)
        return memory_copy_text(parent->name);
    if (!is_own_mode(parent) || output_name_has_pid(pattern))
        return name;
    char *own = memory_format("%s.%d", name, (int)values.pid);
    free(name);
    return own;
}

void destination_copy(struct destination *destination, const struct destination *source,
                      const struct output_name_values *child)
{
    *destination = (struct destination){
        .options = source->options,
        .name = child ? child_name(source, *child) : memory_copy_text(source->name),
        .descriptor = log_copy_descriptor(source->descriptor),
        .is_child = source->is_child || child,
        .start = source->start,
    };
}

void destination_close(struct destination *destination)
{
    if (destination->descriptor >= 0)
        close(destination->descriptor);
    free(destination->name);
    free(destination->last_file);
}

/* A path that was cut short would name another file. */
static void list_path(char listed[RECORDING_PATH_BYTES], const char *path)
{
    snprintf(listed, RECORDING_PATH_BYTES, "%s",
             path && strlen(path) < RECORDING_PATH_BYTES ? path : "");
}

static bool open_whole(const struct destination *destination, const char *path,
                       struct output *output, struct error *error)
{
    bool is_new = access(path, F_OK) != 0;
    if (!output_open(output, path, error))
        return false;
    if (destination->leftovers)
        list_path(destination->leftovers->temporary_path, output->temporary);
    if (is_new && !is_own_mode(destination))
        fchmod(fileno(output->stream), S_IRUSR | S_IWUSR);
    return true;
}

static bool written_in_this_run(const struct destination *destination, const char *path)
{
    struct stat status;
    const struct timespec *start = &destination->start, *changed = &status.st_ctim;
    return stat(path, &status) == 0 && status.st_size > 0 &&
           (changed->tv_sec != start->tv_sec ? changed->tv_sec > start->tv_sec
                                             : changed->tv_nsec > start->tv_nsec);
}

/* The file that an earlier run left under NAME, or NULL. */
static char *older_file(const struct destination *destination)
{
    struct stat status;
    bool is_older = destination->descriptor < 0 && stat(destination->name, &status) == 0 &&
                    status.st_size > 0 && !written_in_this_run(destination, destination->name);
    return is_older ? realpath(destination->name, NULL) : NULL;
}

void destination_remove_older(const struct destination *destination)
{
    char *older = older_file(destination);
    if (older)
        unlink(older);
    free(older);
}

static void update_leftovers(const struct destination *destination)
{
    if (!destination->leftovers)
        return;
    char *older = older_file(destination);
    list_path(destination->leftovers->older_path, older);
    list_path(destination->leftovers->temporary_path, NULL);
    free(older);
}

void destination_list_leftovers(struct destination *destination,
                                struct recording_leftovers *leftovers)
{
    destination->leftovers = leftovers;
    update_leftovers(destination);
}

static bool commit(const struct destination *destination, struct output *output,
                   struct error *error)
{
    bool committed = output_commit(output, error);
    update_leftovers(destination);
    return committed;
}

bool destination_reserve(struct destination *destination, struct error *error)
{
    struct output output;
    return destination->descriptor >= 0 ||
           (open_whole(destination, destination->name, &output, error) &&
            commit(destination, &output, error));
}

bool destination_empty_older(struct destination *destination, struct error *error)
{
    char *older = older_file(destination);
    bool is_done = !older || destination_reserve(destination, error);
    free(older);
    return is_done;
}

/* Pids come round again, and in a container they are as small as part numbers. */
static char *avoid_overwriting(const struct destination *destination, char *path)
{
    char *candidate = memory_copy_text(path);
    for (unsigned round = 2; written_in_this_run(destination, candidate); round++) {
        free(candidate);
        candidate = memory_format("%s+%u", path, round);
    }
    free(path);
    return candidate;
}

static char *file_path(const struct destination *destination, struct destination_file file)
{
    char part[32] = "", thread[16] = "";
    if (file.exec)
        snprintf(part, sizeof part, ".exec%u", file.exec);
    else if (file.part)
        snprintf(part, sizeof part, ".%u", file.part);
    if (file.thread)
        snprintf(thread, sizeof thread, "-%02u", file.thread);
    char *path = memory_format("%s%s%s", destination->name, part, thread);
    bool may_collide = destination->is_child || (file.part && !file.exec);
    return is_own_mode(destination) && may_collide ? avoid_overwriting(destination, path) : path;
}

static bool open_stream(struct destination *destination, struct output *output, struct error *error)
{
    FILE *stream = fdopen(log_copy_descriptor(destination->descriptor), "w");
    if (!stream)
        return error_set(error, "cannot write %s: %s; choose another output path",
                         destination->name, strerror(errno));
    *output = (struct output){.stream = stream, .name = memory_copy_text(destination->name)};
    return true;
}

static void set_last_file(struct destination *destination, char *path)
{
    free(destination->last_file);
    destination->last_file = path;
}

bool destination_begin(struct destination *destination, struct destination_file file,
                       struct output *output, bool *continues, struct error *error)
{
    destination->bytes_before = -1;
    *continues = destination->has_parts;
    if (destination->descriptor >= 0) {
        set_last_file(destination, memory_copy_text(destination->name));
        return open_stream(destination, output, error);
    }
    struct stat status;
    if (*continues && stat(destination->last_file, &status) == 0 && status.st_size > 0) {
        destination->bytes_before = status.st_size;
        return output_append(output, destination->last_file, error);
    }
    *continues = false;
    if (destination->options->combine_dumps)
        file = (struct destination_file){0};
    set_last_file(destination, file_path(destination, file));
    return open_whole(destination, destination->last_file, output, error);
}

bool destination_commit(struct destination *destination, struct output *output, struct error *error)
{
    if (commit(destination, output, error)) {
        destination->has_parts =
            destination->options->combine_dumps || destination->descriptor >= 0;
        return true;
    }
    /* Half a part would spoil the whole ones before it. */
    if (destination->bytes_before >= 0 &&
        truncate(destination->last_file, destination->bytes_before) != 0)
        destination->has_parts = false;
    return false;
}

bool destination_set_aside(struct destination *destination, unsigned exec, struct error *error)
{
    if (!destination->has_parts || destination->descriptor >= 0)
        return true;
    char *path = file_path(destination, (struct destination_file){.exec = exec});
    bool moved =
        rename(destination->last_file, path) == 0 ||
        error_set(error, "cannot write %s: %s; choose another output path", path, strerror(errno));
    set_last_file(destination, path);
    destination->has_parts = false;
    return moved;
}
