#include "recorder/late_profiles.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

/* A byte each. */
enum flag {
    FLAG_AWAITED,
    FLAG_LOST
};

static bool lock(int file, short type)
{
    return TEMP_FAILURE_RETRY(fcntl(file, F_SETLKW, &(struct flock){.l_type = type})) == 0;
}

static bool set_flag(int file, enum flag flag, bool value)
{
    return pwrite(file, &value, 1, flag) == 1;
}

static bool has_flag(int file, enum flag flag)
{
    char value = 0;
    return pread(file, &value, 1, flag) == 1 && value;
}

int late_profiles_open(void)
{
    int file = memfd_create("finegrind-late-profiles", MFD_CLOEXEC);
    set_flag(file, FLAG_AWAITED, true);
    return file;
}

bool late_profiles_begin(int file)
{
    if (lock(file, F_RDLCK) && has_flag(file, FLAG_AWAITED))
        return true;
    lock(file, F_UNLCK);
    return false;
}

void late_profiles_end(int file, bool written)
{
    if (!written)
        set_flag(file, FLAG_LOST, true);
    lock(file, F_UNLCK);
}

bool late_profiles_wait(int file, bool last)
{
    /* A stream of new writers would keep the lock from us. */
    set_flag(file, FLAG_AWAITED, false);
    lock(file, F_WRLCK);
    set_flag(file, FLAG_AWAITED, !last);
    lock(file, F_UNLCK);
    return !has_flag(file, FLAG_LOST);
}
