/* The terminal as a grid of text, through curses. Whatever is drawn is escaped as in report/text.h,
 * and outside a UTF-8 locale only ASCII is sent. The terminal is restored on every way out: a
 * signal, a crash or exit(). There is one screen in a process. */
#ifndef FINEGRIND_REPORT_TERMINAL_SCREEN_H
#define FINEGRIND_REPORT_TERMINAL_SCREEN_H

#include "base/error.h"
#include "report/text.h"

/* Any other key is its byte. */
enum screen_key {
    PRESS_ESCAPE = 27,
    PRESS_UP = 256,
    PRESS_DOWN,
    PRESS_LEFT,
    PRESS_RIGHT,
    PRESS_PAGE_UP,
    PRESS_PAGE_DOWN,
    PRESS_HOME,
    PRESS_END,
    PRESS_ENTER,
    PRESS_BACKSPACE,
    PRESS_BACK_TAB,
    PRESS_NOTHING, /* the size changed, or the key has no use: draw again */
    PRESS_HANG_UP
};

enum {
    SCREEN_FILLS = 4
};

struct look {
    enum text_style style;
    bool marked;   /* reversed */
    unsigned fill; /* a background from 1 to SCREEN_FILLS, or 0 */
};

/* Fails unless standard output is a terminal. Quick, so that it can precede a long load. */
bool screen_check(struct error *error);

/* Keys come from the controlling terminal if standard input is something else. */
bool screen_open(enum color_choice color, struct error *error);
void screen_close(void);

int screen_width(void);
int screen_height(void);
bool screen_has_color(void);

void screen_clear(void);

/* Fills `width` columns with the text, cut or padded. What lies off the screen is left out. */
void screen_put(int row, int column, int width, struct look look, const char *text);

void screen_show(void);

/* Waits for a key. */
int screen_key(void);

#endif
