/* `growing threads N` keeps N threads alive at once; `growing libraries N` loads one N times. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static pthread_barrier_t everyone;

static void *meet(void *unused)
{
    pthread_barrier_wait(&everyone);
    return unused;
}

static int keep_threads(int count)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 1 << 16);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_barrier_init(&everyone, NULL, (unsigned)count + 1);
    for (pthread_t thread; count--;)
        if (pthread_create(&thread, &attributes, meet, NULL))
            return 1;
    meet(NULL);
    return 0;
}

static int load_library(int count)
{
    while (count--) {
        void *library = dlopen("libm.so.6", RTLD_NOW);
        if (!library || dlclose(library))
            return 1;
    }
    return 0;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    int count = (int)strtol(argv[2], NULL, 10);
    return strcmp(argv[1], "threads") == 0 ? keep_threads(count) : load_library(count);
}
