#include "report/terminal/screen.h"

#include "base/memory.h"

#include <curses.h>
#include <langinfo.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    ESCAPE_MILLISECONDS = 25, /* that the rest of an arrow key's sequence may take */
    FIRST_FILL_PAIR = 16,
    CONTROL_L = 12,
    DELETE = 127
};

static struct {
    SCREEN *curses;
    FILE *keys;
    bool has_color, is_utf8;
} screen;

bool screen_check(struct error *error)
{
    const char *kind = getenv("TERM");
    if (!isatty(STDOUT_FILENO))
        return error_set(error, "standard output is not a terminal; for a file or a pipe, use "
                                "'report', 'tree' or 'annotate', and over ssh give -t");
    return !kind || strcmp(kind, "dumb") != 0 ||
           error_set(error, "a terminal with TERM=dumb cannot move its cursor; use 'report', "
                            "'tree' or 'annotate'");
}

static void restore(void)
{
    if (screen.curses && !isendwin())
        endwin();
}

/* endwin is not safe in a handler, but is what curses' own calls, and the process ends anyway. */
static void restore_and_die(int number)
{
    restore();
    raise(number);
}

/* Before curses starts, or it would take two of them and exit with a plain status. */
static void catch_fatal_signals(void)
{
    static const int fatal[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGSEGV,
                                SIGBUS, SIGABRT, SIGFPE, SIGILL};
    const struct sigaction action = {.sa_handler = restore_and_die, .sa_flags = SA_RESETHAND};
    for (size_t i = 0; i < COUNT_OF(fatal); i++) {
        struct sigaction before;
        if (sigaction(fatal[i], NULL, &before) == 0 && before.sa_handler == SIG_DFL)
            sigaction(fatal[i], &action, NULL);
    }
    atexit(restore);
}

static void start_colors(void)
{
    static const short inks[] = {
        [STYLE_HOT] = COLOR_RED, [STYLE_WARM] = COLOR_YELLOW, [STYLE_GOOD] = COLOR_GREEN};
    static const short fills[2][SCREEN_FILLS] = {
        {COLOR_YELLOW, COLOR_GREEN, COLOR_CYAN, COLOR_MAGENTA}, {215, 186, 152, 217}};
    start_color();
    short background = use_default_colors() == OK ? -1 : COLOR_BLACK;
    for (int style = STYLE_HOT; style <= STYLE_GOOD; style++)
        init_pair((short)style, inks[style], background);
    for (int fill = 0; fill < SCREEN_FILLS; fill++)
        init_pair((short)(FIRST_FILL_PAIR + fill), COLOR_BLACK, fills[COLORS == 256][fill]);
}

/* Serial consoles send these whatever mode they are put in. */
static void define_plain_arrows(void)
{
    static const int keys[] = {KEY_UP, KEY_DOWN, KEY_RIGHT, KEY_LEFT};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        define_key((char[]){PRESS_ESCAPE, '[', (char)('A' + i), 0}, keys[i]);
}

bool screen_open(enum color_choice color, struct error *error)
{
    screen.keys = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
    if (!screen.keys)
        return error_set(error, "there is no terminal to read keys from; use 'report' instead");
    screen.is_utf8 = setlocale(LC_CTYPE, "") && strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
    catch_fatal_signals();
    screen.curses = newterm(NULL, stdout, screen.keys);
    /* Boards have no terminfo files, and servers none for the newest terminals. */
    if (!screen.curses && setenv("TERMINFO", PLAIN_TERMINFO, true) == 0)
        screen.curses = newterm("screen", stdout, screen.keys);
    if (!screen.curses)
        return error_set(error, "this kind of terminal is not known here; try TERM=vt100");
    cbreak();
    noecho();
    nonl();
    curs_set(0);
    keypad(stdscr, true);
    define_plain_arrows();
    set_escdelay(ESCAPE_MILLISECONDS);
    screen.has_color = terminal_open(stdout, color).color && has_colors();
    if (screen.has_color)
        start_colors();
    return true;
}

void screen_close(void)
{
    restore();
    delscreen(screen.curses);
    screen.curses = NULL;
    if (screen.keys != stdin)
        fclose(screen.keys);
}

int screen_width(void)
{
    return COLS;
}

int screen_height(void)
{
    return LINES;
}

bool screen_has_color(void)
{
    return screen.has_color;
}

void screen_clear(void)
{
    erase();
}

static attr_t attributes_of(struct look look)
{
    attr_t weight = look.style == STYLE_HEADING ? A_BOLD : A_NORMAL;
    if (look.marked)
        return A_REVERSE | weight;
    if (!screen.has_color)
        return weight;
    if (look.fill)
        return COLOR_PAIR(FIRST_FILL_PAIR + look.fill - 1);
    return look.style == STYLE_FAINT ? A_DIM
           : look.style >= STYLE_HOT ? COLOR_PAIR(look.style)
                                     : weight;
}

/* A character takes no more columns than it has bytes, so this works in place. */
static void reduce_to_ascii(char *text)
{
    char *out = text;
    for (const char *end = text + strlen(text); text < end;) {
        uint32_t character = 0;
        char glyph[5] = "";
        size_t bytes = text_decode(text, (size_t)(end - text), &character);
        memcpy(glyph, text, bytes);
        text += bytes ? bytes : 1;
        for (size_t width = text_width(glyph); width > 0; width--)
            *out++ = (char)(bytes == 1 ? *glyph : '?');
    }
    *out = '\0';
}

void screen_put(int row, int column, int width, struct look look, const char *text)
{
    width = width < COLS - column ? width : COLS - column;
    if (row < 0 || row >= LINES || column < 0 || width <= 0)
        return;
    char *printable = NULL;
    size_t length = 0;
    FILE *stream = memory_checked(open_memstream(&printable, &length));
    text_write_source(stream, text, strlen(text), (size_t)width);
    fclose(stream);
    if (!screen.is_utf8)
        reduce_to_ascii(memory_checked(printable));
    attrset(attributes_of(look));
    mvhline(row, column, ' ' | attributes_of(look), width);
    mvaddstr(row, column, printable);
    free(printable);
}

void screen_show(void)
{
    refresh();
}

static bool has_hung_up(void)
{
    struct pollfd keys = {fileno(screen.keys), POLLIN, 0};
    return poll(&keys, 1, 0) > 0 && keys.revents & (POLLHUP | POLLERR | POLLNVAL);
}

int screen_key(void)
{
    static const struct {
        int curses, ours;
    } keys[] = {
        {KEY_UP, PRESS_UP},       {KEY_DOWN, PRESS_DOWN},     {KEY_LEFT, PRESS_LEFT},
        {KEY_RIGHT, PRESS_RIGHT}, {KEY_PPAGE, PRESS_PAGE_UP}, {KEY_NPAGE, PRESS_PAGE_DOWN},
        {KEY_HOME, PRESS_HOME},   {KEY_END, PRESS_END},       {KEY_ENTER, PRESS_ENTER},
        {'\r', PRESS_ENTER},      {'\n', PRESS_ENTER},        {KEY_BACKSPACE, PRESS_BACKSPACE},
        {'\b', PRESS_BACKSPACE},  {DELETE, PRESS_BACKSPACE},  {KEY_BTAB, PRESS_BACK_TAB},
    };
    int key = getch();
    if (key == ERR)
        return has_hung_up() ? PRESS_HANG_UP : PRESS_NOTHING;
    if (key == CONTROL_L)
        clearok(curscr, true);
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (keys[i].curses == key)
            return keys[i].ours;
    return key < PRESS_UP ? key : PRESS_NOTHING;
}
