#include "output/output.h"

#include "base/memory.h"
#include "formats/write.h"
#include "output/header.h"
#include "output/output_private.h"
#include "output/valgrind_log.h"
#include "profile/source_text.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

static struct output_name_values name_values(struct recording_output *output, const char *pattern)
{
    output->sequence += pattern && strstr(pattern, "%n");
    return (struct output_name_values){
        .pid = output->pid, .sequence = output->sequence, .directory = output->directory};
}

static struct recording_output *create(const struct record_options *options, pid_t pid)
{
    struct recording_output *output = memory_zeroed(1, sizeof *output);
    output->options = *options;
    recording_derive_settings(&output->options.settings);
    output->pid = pid;
    output->destination.descriptor = -1;
    recording_output_init_profile(output, &output->digest.summary);
    header_order_events(&output->digest.summary, COMPAT_NONE);
    return output;
}

struct recording_output *recording_output_open(const struct record_options *options, pid_t pid,
                                               struct error *error)
{
    struct recording_output *output = create(options, pid);
    output->parent = getppid();
    output->directory = getcwd(NULL, 0);
    if (!output->directory && options->output[0] != '/')
        error_set(error, "cannot find the current folder: %s; change to another", strerror(errno));
    else if (log_open(&output->log, &output->options, name_values(output, options->log_file),
                      error) &&
             destination_open(&output->destination, &output->options,
                              name_values(output, options->output), error))
        return output;
    recording_output_free(output);
    return NULL;
}

static void clear_lines(owned_lines *lines)
{
    for (size_t i = 0; i < lines->count; i++)
        free(lines->items[i]);
    VECTOR_FREE(lines);
}

void recording_output_free(struct recording_output *output)
{
    if (!output)
        return;
    log_close(&output->log);
    destination_close(&output->destination);
    profile_free(&output->digest.summary);
    VECTOR_FREE(&output->matches);
    clear_lines(&output->described);
    clear_lines(&output->family);
    free(output->directory);
    free(output->arguments);
    free(output->command);
    free(output);
}

bool recording_output_uses(const struct recording_output *output, int descriptor)
{
    return descriptor == fileno(output->log.stream) || descriptor == output->destination.descriptor;
}

bool recording_output_is_stream(const struct recording_output *output)
{
    return output->destination.descriptor >= 0;
}

void recording_output_list_leftovers(struct recording_output *output,
                                     struct recording_leftovers *leftovers)
{
    destination_list_leftovers(&output->destination, leftovers);
}

static void report_failure(struct recording_output *output, const struct error *error)
{
    output->failed = true;
    log_line(&output->log, "%s%s", is_own_mode(output) ? "" : "Error: ", error->message);
    log_flush(&output->log);
}

static void set_command(struct recording_output *output, const char *arguments, size_t bytes)
{
    free(output->arguments);
    free(output->command);
    output->argument_bytes = bytes;
    output->arguments = memory_zeroed(bytes + 1, 1);
    output->command = memory_zeroed(bytes + 1, 1);
    for (size_t i = 0; i < bytes; i++) {
        output->arguments[i] = arguments[i];
        output->command[i] = arguments[i] || i + 1 == bytes ? arguments[i] : ' ';
    }
}

static bool has_own_log(const struct recording_output *output)
{
    return output->options.log_file && output_name_has_pid(output->options.log_file);
}

static bool prints_banner(const struct recording_output *output)
{
    return !is_own_mode(output) && output->options.verbosity > 0;
}

void recording_output_start(struct recording_output *output, const char *arguments, size_t bytes)
{
    bool callgrind = output->options.compat_mode == COMPAT_CALLGRIND;
    set_command(output, arguments, bytes);
    if (output->follows_exec && has_own_log(output) && !is_own_mode(output))
        log_restart(&output->log);
    if (prints_banner(output)) {
        valgrind_log_banner(&output->log, arguments, bytes, output->parent);
        if (callgrind)
            log_line(&output->log, "For interactive control, run 'callgrind_control -h'.");
        log_flush(&output->log);
    }
    struct error error;
    if (callgrind && !destination_reserve(&output->destination, &error))
        report_failure(output, &error);
}

static struct recording_output *derive(const struct recording_output *source, pid_t pid)
{
    struct recording_output *output = create(&source->options, pid);
    output->directory = source->directory ? memory_copy_text(source->directory) : NULL;
    output->sequence = source->sequence;
    set_command(output, source->arguments, source->argument_bytes);
    return output;
}

static void open_child_log(struct recording_output *output, const struct log *parent)
{
    struct error error;
    const struct record_options *options = &output->options;
    bool wants_own = has_own_log(output) && !options->silent_after_fork;
    if (wants_own &&
        log_open(&output->log, options, name_values(output, options->log_file), &error)) {
        if (prints_banner(output))
            valgrind_log_banner(&output->log, output->arguments, output->argument_bytes,
                                output->parent);
    } else {
        log_copy(&output->log, parent, output->pid);
        if (wants_own)
            log_warning(&output->log, error.message);
    }
    log_flush(&output->log);
}

/* A copied log or destination still points to the options of its source, which may go first. */
static struct recording_output *adopt(struct recording_output *output)
{
    output->log.options = output->destination.options = &output->options;
    return output;
}

struct recording_output *recording_output_for_child(const struct recording_output *parent,
                                                    pid_t child)
{
    struct recording_output *output = derive(parent, child);
    output->parent = parent->pid;
    if (output->options.spawn_tree)
        VECTOR_PUSH(&output->family,
                    memory_format("Parent: pid %d, part %u", (int)parent->pid, parent->dumps + 1));
    open_child_log(output, &parent->log);
    struct output_name_values values = name_values(output, output->options.output);
    destination_copy(&output->destination, &parent->destination, &values);
    if (!is_own_mode(output) && !output->options.spawn_tree)
        memcpy(output->digest.totals, parent->digest.totals, sizeof output->digest.totals);
    return adopt(output);
}

struct recording_output *recording_output_for_exec(const struct recording_output *before)
{
    struct recording_output *output = derive(before, before->pid);
    output->parent = before->parent;
    output->follows_exec = true;
    /* Valgrind's modes write no part before an exec, and a shell execs its last command. */
    for (size_t i = 0; i < before->family.count; i++)
        VECTOR_PUSH(&output->family, memory_copy_text(before->family.items[i]));
    log_copy(&output->log, &before->log, output->pid);
    destination_copy(&output->destination, &before->destination, NULL);
    if (is_own_mode(output)) {
        /* Numbers go on, so that no file of the earlier program is overwritten. */
        output->dumps = before->dumps - (before->dumps > 0);
        output->execs = before->execs;
        output->failed = before->failed;
    }
    return adopt(output);
}

void recording_output_describe(struct recording_output *output, const char *text)
{
    if (*text)
        VECTOR_PUSH(&output->described, memory_copy_text(text));
}

void recording_output_note_child(struct recording_output *output, pid_t child)
{
    if (output->options.spawn_tree)
        VECTOR_PUSH(&output->family, memory_format("Spawned pid: %d", (int)child));
}

void recording_output_note_kill(struct recording_output *output)
{
    struct error error;
    if (!destination_empty_older(&output->destination, &error))
        report_failure(output, &error);
}

bool recording_output_begin(struct recording_output *output, struct dump_reason reason)
{
    if (reason.cause == DUMP_EXEC && !is_own_mode(output))
        return false;
    output->first_block = output->reason.blocks;
    output->reason = reason;
    output->dumps++;
    output->execs += reason.cause == DUMP_EXEC;
    return true;
}

void recording_output_init_profile(const struct recording_output *output, struct profile *profile)
{
    profile_init(profile);
    header_add_events(profile, &output->options.settings);
}

static void write_stream(const struct record_options *options, struct profile *profile,
                         bool continues, FILE *stream)
{
    if (options->compat_mode == COMPAT_CACHEGRIND) {
        cachegrind_write(profile, stream);
        return;
    }
    bool extensions = options->compat_mode == COMPAT_NONE || options->settings.stacks;
    if (extensions)
        source_digests_take(profile);
    struct callgrind_options layout = {
        .addresses = options->dump_instr,
        .lines = options->dump_line,
        .compress_strings = options->compress_strings,
        .compress_positions = options->compress_positions,
        .extensions = extensions,
        .continues = continues,
    };
    callgrind_write(profile, &layout, stream);
}

static void add_descriptions(struct profile *profile, const owned_lines *lines)
{
    for (size_t i = 0; i < lines->count; i++)
        VECTOR_PUSH(&profile->descriptions,
                    (struct profile_note){.key = profile_intern(profile, lines->items[i])});
}

void recording_output_write(struct recording_output *output, struct profile *profile,
                            uint32_t thread)
{
    const struct record_options *options = &output->options;
    header_scale_times(profile, &options->settings);
    digest_add_totals(&output->digest, profile, &options->settings);
    patterns_note_dump(&output->matches, options, profile);
    header_order_events(profile, options->compat_mode);
    if (options->cycles_as_codspeed)
        header_fold_cycles(profile);
    if (is_own_mode(output) && options->verbosity > 0 && !output->destination.is_child)
        digest_add_functions(&output->digest, profile);
    struct profile_part part = {.number = output->dumps,
                                .thread = thread,
                                .pid = (uint32_t)output->pid,
                                .command =
                                    profile_intern(profile, recording_output_command(output))};
    header_describe(profile, options, part, &output->reason, output->first_block);
    add_descriptions(profile, &output->described);
    add_descriptions(profile, &output->family);
    clear_lines(&output->family);

    struct destination_file file = {
        .part = output->reason.cause == DUMP_EXIT ? 0 : output->dumps,
        .exec = output->reason.cause == DUMP_EXEC ? output->execs : 0,
        .thread = thread,
    };
    struct output written;
    struct error error;
    bool continues;
    if (!destination_begin(&output->destination, file, &written, &continues, &error)) {
        report_failure(output, &error);
        return;
    }
    /* Callgrind gives each thread's first part a whole header, even within one file. */
    bool first_part = options->compat_mode == COMPAT_CALLGRIND && output->dumps == 1;
    write_stream(options, profile, continues && !first_part, written.stream);
    if (!destination_commit(&output->destination, &written, &error)) {
        report_failure(output, &error);
        return;
    }
    output->files += !continues;
    if (options->verbosity > 1)
        log_line(&output->log, "part %u is in %s", output->dumps,
                 recording_output_last_file(output));
}

bool recording_output_end(struct recording_output *output)
{
    const struct record_options *options = &output->options;
    enum dump_cause cause = output->reason.cause;
    struct error error;
    if (cause == DUMP_EXEC && !destination_set_aside(&output->destination, output->execs, &error))
        report_failure(output, &error);
    if (cause == DUMP_EXEC && !output->reason.followed && !output->destination.is_child)
        destination_remove_older(&output->destination);
    /* Readers that are given the empty NAME open the threads' files beside it. */
    if (cause == DUMP_EXIT && options->settings.separate_threads && !options->combine_dumps &&
        !output->failed && !destination_reserve(&output->destination, &error))
        report_failure(output, &error);
    closing_print(output);
    log_flush(&output->log);
    output->reason.text = NULL;
    clear_lines(&output->described);
    return !output->failed;
}

void recording_output_exec_failed(struct recording_output *output)
{
    if (!is_own_mode(output) || output->options.verbosity <= 0)
        return;
    log_line(&output->log, "process %d: that exec failed, so its profile goes on",
             (int)output->pid);
    log_flush(&output->log);
}

const char *recording_output_last_file(const struct recording_output *output)
{
    return output->destination.last_file;
}

unsigned recording_output_dump_count(const struct recording_output *output)
{
    return output->dumps;
}

const char *recording_output_command(const struct recording_output *output)
{
    return output->command ? output->command : "";
}

void recording_output_message(struct recording_output *output, enum recording_message kind,
                              const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = memory_format_list(format, arguments);
    va_end(arguments);
    size_t length = strlen(text);
    if (kind != MESSAGE_CLIENT && length && text[length - 1] == '\n')
        text[length - 1] = '\0';
    if (kind == MESSAGE_CLIENT)
        log_client_text(&output->log, text);
    else if (kind == MESSAGE_WARNING)
        log_warning(&output->log, text);
    else
        log_line(&output->log, "%s", text);
    log_flush(&output->log);
    free(text);
}
