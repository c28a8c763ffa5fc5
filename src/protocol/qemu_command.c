#include "protocol/qemu_command.h"

#include "base/memory.h"
#include "base/vector.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* The plugin goes by a descriptor, since neither LD_PRELOAD nor -plugin takes every path. */
#define DESCRIPTORS "/proc/self/fd/"
#define SEGMENT_KEY ",segment="
#define NEWEST_API_KEY ",newest=on"

typedef VECTOR(char *) texts;

static struct qemu_command running;

static void add(texts *list, const char *text)
{
    VECTOR_PUSH(list, memory_copy_text(text));
}

static void add_option(texts *words, const char *option, const char *value)
{
    add(words, option);
    add(words, value);
}

static void release(texts *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    VECTOR_FREE(list);
}

/* The loader's variables are meant for the program, and must not act on QEMU. QEMU cuts a value of
 * -E at commas, so one that has any stays where it is. */
static void pass_environment(texts *words, texts *variables, char **environment)
{
    for (char **variable = environment; *variable; variable++) {
        if (strncmp(*variable, "LD_", strlen("LD_")) == 0 && strchr(*variable, '=') &&
            !strchr(*variable, ','))
            add_option(words, "-E", *variable);
        else
            add(variables, *variable);
    }
}

void qemu_command_exec(const struct qemu_command *command, const char *program, char **arguments,
                       char **environment)
{
    int plugin = command->plugin ? open(command->plugin, O_RDONLY) : -1;
    if (command->plugin && plugin < 0)
        return;
    texts words = {0}, variables = {0};
    add(&words, command->qemu);
    add_option(&words, "-cpu", command->cpu);
    add_option(&words, "-L", command->sysroot);
    if (command->stack_bytes) {
        add(&words, "-s");
        VECTOR_PUSH(&words, memory_format("%" PRIu64, command->stack_bytes));
    }
    if (command->plugin) {
        add(&words, "-plugin");
        VECTOR_PUSH(&words,
                    memory_format(DESCRIPTORS "%d" SEGMENT_KEY "%d%s", plugin, command->segment,
                                  command->needs_newest_api ? NEWEST_API_KEY : ""));
        add_option(&words, "-U", "LD_PRELOAD");
        VECTOR_PUSH(&variables, memory_format("LD_PRELOAD=" DESCRIPTORS "%d", plugin));
    }
    pass_environment(&words, &variables, environment);
    add_option(&words, "-0", *arguments ? *arguments++ : "");
    add_option(&words, "--", program);
    while (*arguments)
        add(&words, *arguments++);
    VECTOR_PUSH(&words, NULL);
    VECTOR_PUSH(&variables, NULL);
    execve(command->qemu, words.items, variables.items);

    int reason = errno;
    release(&words);
    release(&variables);
    if (plugin >= 0)
        close(plugin);
    errno = reason;
}

void qemu_command_remember(char **words)
{
    struct qemu_command found = {0};
    bool has_plugin = false;
    char **word = words + 1;
    for (; word[0] && word[1] && strcmp(word[0], "--") != 0; word++) {
        const char *segment = strstr(word[1], SEGMENT_KEY);
        if (strcmp(word[0], "-cpu") == 0) {
            found.cpu = *++word;
        } else if (strcmp(word[0], "-L") == 0) {
            found.sysroot = *++word;
        } else if (strcmp(word[0], "-s") == 0) {
            found.stack_bytes = strtoull(*++word, NULL, 10);
        } else if (strcmp(word[0], "-plugin") == 0 && segment) {
            found.plugin_descriptor = (int)strtol(*++word + strlen(DESCRIPTORS), NULL, 10);
            found.segment = (int)strtol(segment + strlen(SEGMENT_KEY), NULL, 10);
            found.needs_newest_api = strstr(segment, NEWEST_API_KEY) != NULL;
            has_plugin = true;
        } else if (strcmp(word[0], "-0") == 0) {
            found.arguments = ++word;
        }
    }
    if (!has_plugin || !found.arguments || !word[0] || !word[1])
        return;
    /* The name given with -0 is followed by "--", the program, and its other arguments. */
    texts arguments = {0};
    VECTOR_PUSH(&arguments, found.arguments[0]);
    for (char **argument = word + 2; *argument; argument++)
        VECTOR_PUSH(&arguments, *argument);
    VECTOR_PUSH(&arguments, NULL);
    found.arguments = arguments.items;
    char *program = realpath(word[1], NULL);
    found.program = program ? program : word[1];
    found.qemu = realpath("/proc/self/exe", NULL);
    running = found;
}

struct qemu_command qemu_command_running(void)
{
    return running;
}
