#include "cli/inputs.h"

#include "analysis/data.h"
#include "analysis/diff/conditions.h"
#include "analysis/function_name.h"
#include "analysis/skip.h"
#include "base/memory.h"
#include "cli/commands.h"
#include "cli/profile_files.h"
#include "naming/symbolize.h"
#include "profile/formula.h"
#include "profile/producer.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

enum {
    CONTEXTS_FOLD,
    CONTEXTS_SPLIT
};

/* Reads the next "N" or "N-M" of a list and moves past its comma. */
static bool next_range(const char **text, unsigned long *first, unsigned long *last)
{
    char *end;
    if (!isdigit((unsigned char)**text))
        return false;
    *first = *last = strtoul(*text, &end, 10);
    if (*end == '-' && isdigit((unsigned char)end[1]))
        *last = strtoul(end + 1, &end, 10);
    *text = end + (*end == ',');
    return true;
}

static bool parse_ranges(void *field, const char *value, struct error *error)
{
    const char *rest = value;
    for (unsigned long first, last; next_range(&rest, &first, &last);)
        continue;
    VECTOR_PUSH((text_list *)field, value);
    return (*value && !*rest) || error_set(error, "give numbers or ranges, such as 1,3-5");
}

static bool parse_path_map(void *field, const char *value, struct error *error)
{
    VECTOR_PUSH((text_list *)field, value);
    return strchr(value, '=') || error_set(error, "give OLD=NEW, such as /build/src=./src");
}

static bool parse_folder(void *field, const char *value, struct error *error)
{
    struct stat status;
    VECTOR_PUSH((text_list *)field, value);
    if (stat(value, &status) != 0)
        return error_set(error, "%s", strerror(errno));
    return S_ISDIR(status.st_mode) || error_set(error, "this is not a folder");
}

#define FIELD(name) offsetof(struct input_settings, name)

const struct command_option input_options[] = {
    {"exe", 0, "FILE", OPTION_TEXT, FIELD(executable), "the program that wrote a gmon.out", NULL},
    {0},
};

const struct command_option view_options[] = {
    {"contexts", 0, "fold|split", OPTION_CHOICE, FIELD(contexts),
     "count f'2 and f'caller as f (the default), or keep them apart", NULL},
    {"inlines", 0, "yes|no", OPTION_YES_NO, FIELD(inlines),
     "give inlined functions rows of their own (default yes)", NULL},
    {"fn-skip", 0, "FUNCTION", OPTION_LIST, FIELD(skipped),
     "give its cost and its calls to its callers; * and ? are wild; may be repeated", NULL},
    {"data", 0, "PATTERN", OPTION_LIST, FIELD(data),
     "count only the accesses to data whose name holds PATTERN; needs 'record --data'", NULL},
    {"process", 0, "NAME,...", OPTION_LIST, FIELD(processes),
     "count only these programs; each is a name, a pattern with * and ?, or a process id", NULL},
    {"thread", 0, "N,...", OPTION_CUSTOM, FIELD(threads), "count only these threads, as in 1,3-5",
     parse_ranges},
    {"part", 0, "N,...", OPTION_CUSTOM, FIELD(parts), "count only these dumps", parse_ranges},
    {0},
};

const struct command_option event_options[] = {
    {"show", 0, "EVENTS", OPTION_TEXT, FIELD(show),
     "the events to show, separated by commas; the first sets the order. Each is a name, a "
     "formula, NAME=FORMULA, or 'all'",
     NULL},
    {0},
};

const struct command_option symbol_options[] = {
    {"sysroot", 0, "DIR", OPTION_LIST, FIELD(search.sysroots),
     "look for programs and libraries below DIR; may be repeated", NULL},
    {"debug-dir", 0, "DIR", OPTION_LIST, FIELD(search.debug_dirs),
     "look for debug files and unstripped twins below DIR; may be repeated", NULL},
    {0},
};

const struct command_option source_options[] = {
    {"source-dir", 0, "DIR", OPTION_CUSTOM, FIELD(source_dirs),
     "look for moved sources anywhere below DIR; may be repeated", parse_folder},
    {"path-map", 0, "OLD=NEW", OPTION_CUSTOM, FIELD(path_maps),
     "replace OLD at the start of source paths; may be repeated", parse_path_map},
    {0},
};

void input_settings_free(struct input_settings *settings)
{
    VECTOR_FREE(&settings->threads);
    VECTOR_FREE(&settings->parts);
    VECTOR_FREE(&settings->skipped);
    VECTOR_FREE(&settings->data);
    VECTOR_FREE(&settings->processes);
    VECTOR_FREE(&settings->source_dirs);
    VECTOR_FREE(&settings->path_maps);
    object_search_free(&settings->search);
}

static bool ranges_hold(const text_list *lists, uint32_t number)
{
    for (size_t i = 0; i < lists->count; i++) {
        const char *rest = lists->items[i];
        for (unsigned long first, last; next_range(&rest, &first, &last);)
            if (number >= first && number <= last)
                return true;
    }
    return lists->count == 0;
}

static bool is_process(struct profile *profile, const struct profile_part *part, const char *word)
{
    const char *program = profile_name(profile, profile_part_program(profile, part));
    uint32_t pid = profile_part_pid(part);
    char *end;
    return strcmp(word, program) == 0 || fnmatch(word, program, 0) == 0 ||
           (pid && strtoul(word, &end, 10) == pid && !*end);
}

/* Marks the parts that --process names. Each of its words must name some. */
static int select_processes(struct input *input, const text_list *lists)
{
    struct profile *profile = &input->profile;
    char *words = memory_join(lists->items, lists->count, ",");
    int status = STATUS_OK;
    for (char *rest = words, *word; status == STATUS_OK && (word = strsep(&rest, ","));) {
        bool any = false;
        for (size_t i = 0; i < profile->parts.count; i++)
            if (is_process(profile, &profile->parts.items[i], word))
                any = input->parts[i] = true;
        if (!any)
            status = command_fail("no process in %s is '%s'; 'finegrind report --group-by=process' "
                                  "lists their names",
                                  input->name, word);
    }
    free(words);
    return status;
}

static int select_parts(struct input *input, const struct input_settings *settings)
{
    const struct profile *profile = &input->profile;
    input->parts = memory_zeroed(profile->parts.count, sizeof(bool));
    bool by_process = settings->processes.count > 0;
    int status = by_process ? select_processes(input, &settings->processes) : STATUS_OK;
    if (status != STATUS_OK)
        return status;
    bool any = false;
    uint32_t last_thread = 0;
    uint32_t last_part = 0;
    for (size_t i = 0; i < profile->parts.count; i++) {
        struct profile_part part = profile->parts.items[i];
        input->parts[i] = (!by_process || input->parts[i]) &&
                          ranges_hold(&settings->threads, part.thread) &&
                          ranges_hold(&settings->parts, part.number);
        any |= input->parts[i];
        last_thread = part.thread > last_thread ? part.thread : last_thread;
        last_part = part.number > last_part ? part.number : last_part;
    }
    if (any)
        return STATUS_OK;
    if (settings->threads.count > 0 && last_thread == 0)
        return command_fail("%s does not keep threads apart; %s --separate-threads=yes",
                            input->name,
                            producer_of(profile) == PRODUCER_CALLGRIND ? "record with"
                            : producer_of(profile) == PRODUCER_SAMPLER
                                ? "sample with"
                                : "'finegrind record' and 'finegrind sample' do, with");
    return command_fail("--thread and --part select nothing of %s: its last thread is %u and its "
                        "last part is %u",
                        input->name, last_thread, last_part);
}

static bool is_about_data(const struct input_settings *settings)
{
    return settings->reads_data || settings->grouping == GROUP_BY_DATA || settings->data.count > 0;
}

static int select_data(struct input *input, const struct input_settings *settings)
{
    struct patterns patterns = {settings->data.items, settings->data.count};
    if (!input->profile.accesses.count)
        return command_fail("%s does not say which data was accessed; make it with 'finegrind "
                            "record --data'",
                            input->name);
    if (patterns.count > 0 && !data_select(&input->profile, patterns))
        return command_fail("no data in %s matches --data=%s; 'finegrind report --group-by=data' "
                            "lists the names",
                            input->name, patterns.items[0]);
    input->is_narrowed_to_data = patterns.count > 0 || settings->grouping == GROUP_BY_DATA;
    if (settings->grouping == GROUP_BY_DATA)
        data_become_functions(&input->profile, settings->base);
    return STATUS_OK;
}

static bool is_booked_to_data(const struct profile *profile, uint32_t event)
{
    char *word = memory_format(",%s,", profile_name(profile, profile->events.items[event].name));
    bool is_listed = strstr("," DATA_EVENTS ",", word);
    free(word);
    return is_listed;
}

static int select_events(struct input *input, const char *show, bool of_data)
{
    size_t own_count = input->profile.events.count;
    bool is_all = !show || strcmp(show, "all") == 0;
    char *list = memory_copy_text(of_data && is_all ? DATA_EVENTS : show ? show : "all");
    int status = STATUS_OK;
    for (char *rest = list, *text; status == STATUS_OK && (text = strsep(&rest, ","));) {
        uint32_t event;
        struct error error;
        if (strcmp(text, "all") == 0)
            for (event = 0; event < own_count; event++)
                VECTOR_PUSH(&input->shown, event);
        else if (!formula_select_event(&input->profile, text, &event, &error))
            status = command_fail("%s: --show: %s", input->name, error.message);
        else if (of_data && event < own_count && !is_booked_to_data(&input->profile, event))
            status =
                command_fail("--show: %s is not booked to data; choose among " DATA_EVENTS, text);
        else
            VECTOR_PUSH(&input->shown, event);
    }
    input->events_chosen = show != NULL;
    free(list);
    return status;
}

static void prepare_sources(struct input *input, const struct input_settings *settings)
{
    struct stat status;
    bool dated = stat(input->name, &status) == 0 && S_ISREG(status.st_mode);
    input->sources = (struct source_finder){
        .folders = settings->source_dirs.items,
        .folder_count = settings->source_dirs.count,
        .path_maps = settings->path_maps.items,
        .path_map_count = settings->path_maps.count,
        .profile = &input->profile,
        .profile_time = dated ? status.st_mtime : 0,
    };
}

static void mention_earlier_parts(const struct input *input)
{
    const struct profile *profile = &input->profile;
    if (profile->parts.count != 1 || profile->parts.items[0].number <= 1)
        return;
    text_list earlier = profile_files_beside(input->name);
    if (earlier.count > 0)
        command_note("%s is only the last part of its run; name %s%s too for the whole",
                     input->name, earlier.items[0],
                     earlier.count > 1 ? " and the other parts" : "");
    profile_files_free(&earlier);
}

static bool load_paths(struct input *input, char *const *paths, const struct load_options *options,
                       struct error *error)
{
    bool alone = input->file_count == 1;
    text_list pieces = alone ? profile_files_in_place_of(paths[0]) : (text_list){0};
    const char *const *files = pieces.count ? pieces.items : (const char *const *)paths;
    size_t count = pieces.count ? pieces.count : input->file_count;
    if (pieces.count)
        command_note("%s is empty, so reading the files of its threads and parts: %s%s%s", paths[0],
                     files[0], count > 1 ? " to " : "", count > 1 ? files[count - 1] : "");
    bool loaded = profile_load_files(&input->profile, files, count, options, error);
    profile_files_free(&pieces);
    return loaded;
}

void input_print_warnings(const struct profile *profile, size_t first)
{
    for (size_t i = first; i < profile->warnings.count; i++)
        command_note("warning: %s", profile_name(profile, profile->warnings.items[i]));
}

void input_warn_of_conditions(const struct input *old, struct input *new)
{
    size_t warned = new->profile.warnings.count;
    conditions_compare(&old->profile, &new->profile);
    input_print_warnings(&new->profile, warned);
}

/* The newest file of a run that dumped is its end, which often holds next to nothing. */
static void choose_among_dumps(struct input *input)
{
    size_t count;
    char *last = input->name;
    input->name = profile_files_costliest_part(last, &count);
    if (count > 1)
        command_note("reading %s, the costliest of the %zu parts of the newest run in this folder; "
                     "name %s* for their sum",
                     input->name, count, last);
    else
        command_note("reading %s, the newest profile in this folder", input->name);
    free(last);
}

int input_load(struct input *input, struct input_settings *settings, char *const *paths,
               size_t count)
{
    *input = (struct input){.name = count ? memory_copy_text(paths[0]) : profile_files_newest(),
                            .file_count = count ? count : 1};
    profile_init(&input->profile);
    if (!input->name)
        return command_fail("there is no profile in this folder; name one, or make one with "
                            "'finegrind record PROGRAM'");
    if (count == 0) {
        choose_among_dumps(input);
        paths = &input->name;
    }

    bool filtered =
        settings->threads.count > 0 || settings->parts.count > 0 || settings->processes.count > 0;
    bool symbolized = settings->search.sysroots.count > 0 || settings->search.debug_dirs.count > 0;
    bool skips = settings->skipped.count > 0;
    if (skips && settings->contexts == CONTEXTS_SPLIT)
        return command_fail(
            "--fn-skip changes the callers that contexts name; leave out --contexts=split");
    struct load_options options = {
        .detail = symbolized ? LOAD_INSTRUCTIONS : settings->detail,
        .sum_parts = !filtered && !settings->keep_parts && settings->grouping != GROUP_BY_PROCESS,
        .skip_stacks = settings->skip_stacks && !skips,
        .executable = settings->executable,
        .search = &settings->search,
        .separate_threads = settings->threads.count > 0,
        .keep_levels = !settings->fold_levels && !skips,
    };
    if (skips || (settings->fold_on_load && settings->contexts == CONTEXTS_FOLD))
        options.name_length = function_name_without_context;
    struct error error;
    if (!load_paths(input, paths, &options, &error))
        return command_fail("%s", error.message);
    if (count == 1)
        mention_earlier_parts(input);
    if (symbolized)
        symbolize_profile(&input->profile, &settings->search);
    if (skips)
        skip_functions(&input->profile,
                       (struct patterns){settings->skipped.items, settings->skipped.count});
    input_print_warnings(&input->profile, 0);

    prepare_sources(input, settings);
    int status = filtered ? select_parts(input, settings) : STATUS_OK;
    if (status == STATUS_OK && is_about_data(settings))
        status = select_data(input, settings);
    if (status != STATUS_OK)
        return status;
    return select_events(input, settings->show, is_about_data(settings));
}

void input_analyse(struct input *input, const struct input_settings *settings)
{
    analysis_build(&input->analysis, &input->profile,
                   (struct analysis_options){
                       .split_contexts = settings->contexts == CONTEXTS_SPLIT,
                       .hide_inlines = !settings->inlines,
                       .grouping = settings->grouping,
                       .parts = input->parts,
                   });
}

void input_free(struct input *input)
{
    analysis_free(&input->analysis);
    profile_free(&input->profile);
    source_finder_free(&input->sources);
    VECTOR_FREE(&input->shown);
    free(input->parts);
    free(input->name);
}
