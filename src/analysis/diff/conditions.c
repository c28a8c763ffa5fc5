#include "analysis/diff/conditions.h"

#include "analysis/diff/pairing.h"
#include "base/memory.h"
#include "base/path.h"

#include <string.h>

enum {
    MOST_LISTED = 4,
    LONGEST_VALUE = 60
};

struct differences {
    const char *texts[MOST_LISTED];
    size_t count;
};

/* Takes over the text. */
static void add_difference(struct differences *found, char *text)
{
    if (found->count < MOST_LISTED)
        found->texts[found->count] = text;
    else
        free(text);
    found->count++;
}

static void warn(struct profile *profile, const char *subject, struct differences *found)
{
    size_t listed = found->count < MOST_LISTED ? found->count : MOST_LISTED;
    char *list = memory_join(found->texts, listed, "; ");
    if (found->count > 0)
        profile_warn(profile, "the runs differ in their %s, which changes costs too: %s%s", subject,
                     list, found->count > listed ? "; and more" : "");
    free(list);
    while (listed > 0)
        free((void *)found->texts[--listed]);
}

/* The first note with that key, or NULL. */
static const struct profile_note *find_note(const struct profile *profile,
                                            const struct profile_note *notes, size_t count,
                                            const char *key)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(profile_name(profile, notes[i].key), key) == 0)
            return &notes[i];
    return NULL;
}

static const char *setting(const struct profile *profile, const char *key)
{
    const struct profile_note *note =
        find_note(profile, profile->settings.items, profile->settings.count, key);
    return note ? profile_name(profile, note->value) : "unset";
}

/* Callgrind describes its caches as nothing when it does not simulate them. */
static const char *cache(const struct profile *profile, const char *key)
{
    const struct profile_note *note =
        find_note(profile, profile->descriptions.items, profile->descriptions.count, key);
    return note && note->value && *profile_name(profile, note->value)
               ? profile_name(profile, note->value)
               : NULL;
}

static void compare_values(struct differences *found, const char *key, const char *old,
                           const char *new)
{
    if (old && new && strcmp(old, new) != 0)
        add_difference(found, memory_format("%s was %.*s and is %.*s", key, LONGEST_VALUE, old,
                                            LONGEST_VALUE, new));
}

static void compare_settings(const struct profile *const *profiles, struct differences *found)
{
    const struct profile *old = profiles[SIDE_OLD], *new = profiles[SIDE_NEW];
    struct map seen = {0};
    for (int side = 0; old->settings.count && new->settings.count &&side < SIDE_COUNT; side++) {
        for (size_t i = 0; i < profiles[side]->settings.count; i++) {
            const char *key = profile_name(profiles[side], profiles[side]->settings.items[i].key);
            uint32_t *slot = map_slot(&seen, hash_bytes(key, strlen(key)), 0);
            if (*slot == MAP_ABSENT && found->count <= MOST_LISTED)
                compare_values(found, key, setting(old, key), setting(new, key));
            *slot = 0;
        }
    }
    map_free(&seen);
    static const char *const caches[] = {"I1 cache", "D1 cache", "LL cache"};
    for (size_t i = 0; i < COUNT_OF(caches); i++)
        compare_values(found, caches[i], cache(old, caches[i]), cache(new, caches[i]));
}

static const char *file_name(const struct profile *profile, uint32_t object)
{
    return path_suffix(profile_name(profile, profile->objects.items[object].path), 1);
}

/* A library's name up to ".so", so that its versions have one key; 0 for any other object. */
static uint64_t library_key(const struct profile *profile, uint32_t object)
{
    const char *name = file_name(profile, object), *end = strstr(name, ".so");
    return end ? hash_bytes(name, (size_t)(end - name)) | 1 : 0;
}

static uint64_t build_key(const struct profile *profile, uint32_t object)
{
    uint32_t id = profile->objects.items[object].build_id;
    const char *text = id ? profile_name(profile, id) : file_name(profile, object);
    return hash_bytes(text, strlen(text)) | 1;
}

static void describe_builds(const struct profile *old, uint32_t old_object,
                            const struct profile *new, uint32_t new_object,
                            struct differences *found)
{
    const char *old_name = file_name(old, old_object), *new_name = file_name(new, new_object);
    if (strcmp(old_name, new_name) != 0)
        add_difference(found, memory_format("%s became %s", old_name, new_name));
    else if (old->objects.items[old_object].build_id && new->objects.items[new_object].build_id)
        add_difference(found, memory_format("%s is another build", new_name));
}

/* By key and build, and by key alone. */
static struct map index_libraries(const struct profile *profile)
{
    struct map libraries = {0};
    for (uint32_t object = 0; object < profile->objects.count; object++) {
        *map_slot(&libraries, library_key(profile, object), build_key(profile, object)) = object;
        *map_slot(&libraries, library_key(profile, object), 0) = object;
    }
    return libraries;
}

static void compare_libraries(const struct profile *const *profiles, struct differences *found)
{
    const struct profile *old = profiles[SIDE_OLD], *new = profiles[SIDE_NEW];
    /* Samples can miss a library, and some producers name no objects. */
    bool lists_all =
        !old->sampled && !new->sampled && old->objects.count > 1 && new->objects.count > 1;
    for (int side = SIDE_NEW; side >= SIDE_OLD; side--) {
        const struct profile *own = profiles[side];
        struct map others = index_libraries(profiles[!side]);
        for (uint32_t object = 0; object < own->objects.count; object++) {
            uint64_t key = library_key(own, object);
            uint32_t twin = map_get(&others, key, 0);
            if (key && twin == MAP_ABSENT && lists_all)
                add_difference(found, memory_format("only the %s run used %s",
                                                    side == SIDE_OLD ? "old" : "new",
                                                    file_name(own, object)));
            else if (key && twin != MAP_ABSENT && side == SIDE_NEW &&
                     map_get(&others, key, build_key(own, object)) == MAP_ABSENT)
                describe_builds(old, twin, new, object, found);
        }
        map_free(&others);
    }
}

void conditions_compare(const struct profile *old, struct profile *new)
{
    const struct profile *profiles[SIDE_COUNT] = {old, new};
    struct differences settings = {0}, libraries = {0};
    compare_settings(profiles, &settings);
    compare_libraries(profiles, &libraries);
    warn(new, "settings", &settings);
    warn(new, "libraries", &libraries);
}
