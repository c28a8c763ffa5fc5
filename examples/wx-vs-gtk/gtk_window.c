/* An empty GTK 3 window of the size that wxWidgets gives a frame. */
#include <gtk/gtk.h>

int main(int argc, char **argv)
{
    gtk_init(&argc, &argv);
    GtkWidget *window = gtk_window_new(GTK_WINDOW_TOPLEVEL);
    gtk_window_set_title(GTK_WINDOW(window), "Minimal GTK window");
    gtk_window_set_default_size(GTK_WINDOW(window), 400, 250);
    gtk_widget_show_all(window);
    gtk_main();
    return 0;
}
