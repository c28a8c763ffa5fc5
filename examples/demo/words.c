/* Counts the distinct words of a file and prints the commonest. It has a flaw for the profile to
 * find: looking a word up walks the whole table. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_WORDS = 20000,
    MAX_LENGTH = 32
};

struct entry {
    char word[MAX_LENGTH];
    int count;
};

static struct entry table[MAX_WORDS];
static size_t table_size;

static size_t read_word(FILE *file, char word[MAX_LENGTH])
{
    size_t length = 0;
    for (int c; length < MAX_LENGTH - 1 && (c = getc(file)) != EOF;) {
        if (isalpha(c))
            word[length++] = (char)tolower(c);
        else if (length > 0)
            break;
    }
    word[length] = '\0';
    return length;
}

static struct entry *find_entry(const char *word)
{
    for (size_t i = 0; i < table_size; i++)
        if (strcmp(table[i].word, word) == 0)
            return &table[i];
    return NULL;
}

static void count_word(const char *word)
{
    struct entry *entry = find_entry(word);
    if (!entry && table_size < MAX_WORDS) {
        entry = &table[table_size++];
        strcpy(entry->word, word);
    }
    if (entry)
        entry->count++;
}

static int by_falling_count(const void *left, const void *right)
{
    return ((const struct entry *)right)->count - ((const struct entry *)left)->count;
}

int main(int argc, char **argv)
{
    FILE *file = argc == 2 ? fopen(argv[1], "r") : NULL;
    if (!file) {
        fputs("usage: words READABLE_FILE\n", stderr);
        return 2;
    }
    for (char word[MAX_LENGTH]; read_word(file, word);)
        count_word(word);
    fclose(file);
    qsort(table, table_size, sizeof *table, by_falling_count);
    printf("%zu distinct words; the commonest is \"%s\"\n", table_size, table[0].word);
    return 0;
}
