#include "cli/compat/valgrind_arguments.h"

#include "base/memory.h"
#include "cli/commands.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Splits in place at blanks. Quotes keep blanks within a word, and a backslash keeps a quote. */
static void add_words(text_list *arguments, char *text)
{
    static const char blanks[] = " \t\r\n\v\f";
    while (*(text += strspn(text, blanks))) {
        char *word = text, *end = text, quote = 0;
        for (; *text && (quote || !strchr(blanks, *text)); text++) {
            if (*text == '\\' && text[1] && strchr("'\"", text[1]))
                *end++ = *++text;
            else if (*text == quote)
                quote = 0;
            else if (!quote && strchr("'\"", *text))
                quote = *text;
            else
                *end++ = *text;
        }
        text += *text != '\0';
        *end = '\0';
        VECTOR_PUSH(arguments, word);
    }
}

static void add_lines(text_list *arguments, FILE *file)
{
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, file) > 0) {
        const char *start = line + (strncmp(line, byte_order_mark, 3) == 0 ? 3 : 0);
        start += strspn(start, " \t");
        if (*start && *start != '#')
            add_words(arguments, memory_copy_text(start));
    }
    free(line);
}

/* A file that someone else could have written might send our output anywhere. */
static void add_file(text_list *arguments, const char *path, struct stat *last_read)
{
    struct stat status;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "r");
    if (!file)
        return;
    if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode) || status.st_uid != geteuid() ||
        (status.st_mode & S_IWOTH)) {
        command_note("%s was not read: it must be a regular file of yours that is not "
                     "world-writable",
                     path);
    } else if (status.st_dev != last_read->st_dev || status.st_ino != last_read->st_ino) {
        add_lines(arguments, file);
        *last_read = status;
    }
    fclose(file);
}

void valgrind_default_arguments(text_list *arguments)
{
    struct stat last_read = {0};
    const char *home = getenv("HOME"), *variable = getenv("VALGRIND_OPTS");
    if (home) {
        char *path = memory_format("%s/.valgrindrc", home);
        add_file(arguments, path, &last_read);
        free(path);
    }
    if (variable)
        add_words(arguments, memory_copy_text(variable));
    add_file(arguments, "./.valgrindrc", &last_read);
}

static bool is_finegrind(const char *path)
{
    struct stat self, other;
    char *resolved = realpath(path, NULL);
    bool named_so = resolved && strcmp(strrchr(resolved, '/'), "/finegrind") == 0;
    free(resolved);
    return named_so || (stat("/proc/self/exe", &self) == 0 && stat(path, &other) == 0 &&
                        self.st_dev == other.st_dev && self.st_ino == other.st_ino);
}

/* A `valgrind` on PATH may be a script that leads back here. This variable, "<pid>:<n>", then tells
 * the same process, or its child, that the first n folders have been tried. */
#define HANDED_ON_VARIABLE "FINEGRIND_HANDED_ON"

static long folders_tried(void)
{
    const char *mark = getenv(HANDED_ON_VARIABLE);
    if (!mark)
        return 0;
    char *end;
    long pid = strtol(mark, &end, 10);
    return *end == ':' && (pid == getpid() || pid == getppid()) ? strtol(end + 1, NULL, 10) : 0;
}

void valgrind_hand_on(char **argv)
{
    const char *folders = getenv("PATH") ? getenv("PATH") : "/usr/local/bin:/usr/bin:/bin";
    long tried = folders_tried();
    for (long number = 1; folders; number++) {
        int length = (int)strcspn(folders, ":");
        char *path = memory_format("%.*s%svalgrind", length, folders, length ? "/" : "./");
        if (number > tried && access(path, X_OK) == 0 && !is_finegrind(path)) {
            char mark[48];
            snprintf(mark, sizeof mark, "%d:%ld", (int)getpid(), number);
            setenv(HANDED_ON_VARIABLE, mark, 1);
            argv[0] = path;
            execv(path, argv);
        }
        free(path);
        folders = folders[length] ? folders + length + 1 : NULL;
    }
}
