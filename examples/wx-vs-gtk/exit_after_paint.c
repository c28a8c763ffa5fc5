/* Linked into a GTK program, ends it once its first paint is over. The program's own source stays
 * as it is. */
#include <gtk/gtk.h>
#include <stdio.h>
#include <unistd.h>

static gboolean finish(gpointer unused)
{
    puts("painted");
    fflush(stdout);
    _exit(0);
}

static gboolean on_paint(GSignalInvocationHint *hint, guint count, const GValue *arguments,
                         gpointer unused)
{
    g_idle_add(finish, NULL);
    return FALSE;
}

static gboolean watch_for_paint(gpointer unused)
{
    g_signal_add_emission_hook(g_signal_lookup("after-paint", GDK_TYPE_FRAME_CLOCK), 0, on_paint,
                               NULL, NULL);
    return G_SOURCE_REMOVE;
}

/* The signal exists only once GTK is set up, so the hook waits for the main loop's first turn. */
__attribute__((constructor)) static void start(void)
{
    g_idle_add_full(G_PRIORITY_HIGH, watch_for_paint, NULL, NULL);
}
