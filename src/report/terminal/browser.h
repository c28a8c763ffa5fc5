/* The state of `browse`, shared by its files:
 *
 *     browse.c     the keys that work everywhere, history and search
 *     frame.c      the lines around a view, and the bar of views
 *     functions.c  the list of functions, and one function's callers and callees
 *     paths.c      the call tree as branches, built in the background
 *     tree.c       ... as an outline
 *     flame.c      ... as a flame graph
 *     code.c       source and machine code
 *     changes.c    the diff
 *     about.c      the overview, the events and the keys */
#ifndef FINEGRIND_REPORT_TERMINAL_BROWSER_H
#define FINEGRIND_REPORT_TERMINAL_BROWSER_H

#include "analysis/diff/line_diff.h"
#include "analysis/diff/path_diff.h"
#include "analysis/tree/branches.h"
#include "report/terminal/browse.h"
#include "report/terminal/list.h"
#include "report/terminal/screen.h"
#include "report/text/diff.h"

#include <pthread.h>

enum {
    SEARCH_BYTES = 200
};

struct browser;

/* A kind of view. `draw` and `press` may be NULL. */
struct page {
    const char *keys; /* that show it */
    const char *name, *hint;
    void (*fill)(struct browser *browser);                             /* the list */
    void (*draw)(struct browser *browser, int first_line, int height); /* in place of the list */
    bool (*press)(struct browser *browser, int key); /* returns whether it took the key */
};

extern const struct page overview_page, flame_page, functions_page, calls_page, tree_page,
    source_page, machine_code_page, events_page, diff_page, keys_page;

/* Where the user is; Back and Forward return to one. */
struct visit {
    const struct page *page;
    uint32_t function;          /* the selected one, or PROFILE_NONE in an empty profile */
    uint32_t focus;             /* the root of the tree and flame graph, or PROFILE_NONE */
    struct profile_place place; /* where code opens; zero for the hottest place */
    bool inverted, shows_start_up;
    char search[SEARCH_BYTES];
    bool is_placed; /* the cursor has its row, so filling must not choose one */
    struct list_position at;
    size_t shift;
};

enum branch_state {
    BRANCH_CLOSED,
    BRANCH_OPEN, /* its cheapest children are summed in one row */
    BRANCH_OPEN_WHOLE
};

struct paths {
    struct call_tree tree, shorter; /* the second has the start-up folded */
    uint32_t *folded;               /* for each of its nodes, how many others it stands for */
    pthread_t builder;
    bool is_building;
    struct branches branches;
    struct branches inverted; /* made ahead, for the first event, until it is used */
    uint32_t focus;
    VECTOR(uint8_t) states; /* of the outline's first branches */
    uint32_t cursor, zoom;  /* branches */
};

struct changes {
    struct view views[SIDE_COUNT];
    uint32_t events[SIDE_COUNT]; /* the old one may be PROFILE_NONE */
    struct comparison comparison;
    struct path_diff paths;
    struct line_diff lines;
    bool has_paths, has_lines;
};

struct browser {
    const struct browse_request *request;
    const struct analysis *analysis;
    struct view view; /* of the one event that is shown */
    uint32_t event;
    enum sort_key sort;
    uint32_t *ranked; /* by the two above, or NULL until it is needed */
    size_t ranked_count;

    struct visit now;
    VECTOR(struct visit) earlier, later;
    struct list list;
    bool is_searching;
    const char *message; /* shown until the next key */

    struct paths paths;
    struct changes changes;
};

/* browse.c */
void browser_refill(struct browser *browser);
/* Remembers where the user is, and goes elsewhere. */
void browser_visit(struct browser *browser, const struct page *page, uint32_t function,
                   struct profile_place place);
/* Opens a function's source, or its calls if the profile has no lines for it. */
void browser_open(struct browser *browser, uint32_t function);
void browser_show_event(struct browser *browser, uint32_t event);
uint32_t browser_selected(const struct browser *browser);    /* a function, or PROFILE_NONE */
struct list_row *browser_row(const struct browser *browser); /* under the cursor, or NULL */

/* frame.c */
int browser_height(void); /* of a view */
void browser_draw(struct browser *browser);
/* Says so at once, before something slow. */
void browser_announce(const char *text);
const struct page *browser_page_of_key(int key); /* or NULL */

/* functions.c */
const uint32_t *functions_ranked(struct browser *browser);
struct list_row *functions_add_row(struct list *list, const struct analysis *analysis,
                                   uint32_t function);
/* Returns for each of an analysis's functions whether the search finds it, to be freed. */
bool *functions_search(const struct analysis *analysis, const char *search);
/* The costliest caller or callee other than the function itself, or PROFILE_NONE. */
uint32_t functions_neighbour(const struct browser *browser, uint32_t function, bool caller);
void functions_place_cursor(struct browser *browser, size_t first_row);

/* paths.c */
void paths_start(struct browser *browser);
/* Makes the branches fit the visit and the event, and adds notes on them to the list. Returns
 * false if the profile has no calls. */
bool paths_prepare(struct browser *browser);
bool paths_is_start_up(const struct paths *paths, uint32_t branch);
void paths_select(struct browser *browser, uint32_t branch);
/* The cursor's parent, or its costliest child; the cursor itself if there is none. */
uint32_t paths_step(struct browser *browser, bool outwards);
void paths_free(struct paths *paths);

/* changes.c */
void changes_start(struct browser *browser);
void changes_forget_event(struct browser *browser);
/* Gives rows of source their change, in the given column. */
void changes_mark_lines(struct browser *browser, size_t column);
void changes_free(struct changes *changes);

#endif
