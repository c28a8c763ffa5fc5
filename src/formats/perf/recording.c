#include "formats/perf/recording.h"

#include "base/hash_index.h"
#include "base/memory.h"
#include "formats/perf/record_stream.h"
#include "stacks/events.h"
#include "stacks/perf_records.h"
#include "symbols/elf_file.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    FEATURE_BUILD_IDS = 2,
    FEATURE_HOST = 3,
    FEATURE_RELEASE = 4,
    FEATURE_MACHINE = 6,
    FEATURE_COMMAND = 11,
    FEATURE_EVENT_NAMES = 12,
    FEATURE_FOLDER = 24,
    LARGEST_SECTION_BYTES = 256 << 20
};

/* Taking more than is left yields zeros, and is remembered. */
struct bytes {
    const char *next;
    size_t left;
    bool overrun;
};

static struct bytes take_bytes(struct bytes *bytes, uint64_t count)
{
    bytes->overrun |= count > bytes->left;
    struct bytes taken = {bytes->next, bytes->overrun ? 0 : (size_t)count, bytes->overrun};
    bytes->next += taken.left;
    bytes->left -= taken.left;
    return taken;
}

static uint64_t take_number(struct bytes *bytes, size_t width)
{
    uint64_t number = 0;
    struct bytes taken = take_bytes(bytes, width);
    memcpy(&number, taken.next, taken.left);
    return number;
}

static char *copy_text(struct bytes bytes)
{
    return memory_checked(strndup(bytes.next, bytes.left));
}

static char *take_text(struct bytes *bytes)
{
    return copy_text(take_bytes(bytes, take_number(bytes, sizeof(uint32_t))));
}

static void replace(char **text, char *value)
{
    free(*text);
    *text = value;
}

static void add_event(struct recording *recording, struct bytes attributes, struct bytes ids)
{
    struct recorded_event event = {0};
    memcpy(&event.attributes, attributes.next,
           attributes.left < sizeof event.attributes ? attributes.left : sizeof event.attributes);
    while (ids.left >= sizeof(uint64_t))
        *map_slot(&recording->event_of_id, take_number(&ids, sizeof(uint64_t)), 0) =
            (uint32_t)recording->events.count;
    VECTOR_PUSH(&recording->events, event);
}

void recording_add_build_id(struct recording *recording, const char *path, const char *build_id)
{
    *map_slot(&recording->build_id_of_path, hash_bytes(path, strlen(path)), 0) =
        (uint32_t)recording->build_ids.count;
    VECTOR_PUSH(&recording->build_ids, memory_copy_text(build_id));
}

const char *recording_build_id(const struct recording *recording, const char *path)
{
    uint32_t index = map_get(&recording->build_id_of_path, hash_bytes(path, strlen(path)), 0);
    return index == MAP_ABSENT ? NULL : recording->build_ids.items[index];
}

static void take_build_id(struct recording *recording, struct bytes *bytes)
{
    enum {
        HAS_LENGTH = 1 << 15,
        LONGEST_ID = 20
    };
    take_number(bytes, sizeof(uint32_t));
    uint64_t flags = take_number(bytes, sizeof(uint16_t));
    struct bytes body =
        take_bytes(bytes, take_number(bytes, sizeof(uint16_t)) - sizeof(struct perf_event_header));
    take_number(&body, sizeof(pid_t));
    struct bytes id = take_bytes(&body, LONGEST_ID);
    size_t length = (uint8_t)take_number(&body, sizeof(uint32_t));
    /* Before it gave the length, perf padded shorter ids with zeros. */
    if (!(flags & HAS_LENGTH))
        for (length = id.left; length > 0 && memcmp(id.next + length - 4, "\0\0\0", 4) == 0;)
            length -= 4;
    uint64_t mode = flags & PERF_RECORD_MISC_CPUMODE_MASK;
    if (body.overrun || length > id.left || mode == PERF_RECORD_MISC_GUEST_KERNEL ||
        mode == PERF_RECORD_MISC_GUEST_USER)
        return;
    char *path = copy_text(body);
    char *text = build_id_text(id.next, length);
    recording_add_build_id(recording, path, text);
    free(text);
    free(path);
}

static void take_command(struct recording *recording, struct bytes bytes)
{
    VECTOR(char) line = {0};
    for (uint64_t words = take_number(&bytes, sizeof(uint32_t)); words > 0 && !bytes.overrun;
         words--) {
        char *word = take_text(&bytes);
        for (const char *next = word; *next; next++)
            VECTOR_PUSH(&line, *next);
        VECTOR_PUSH(&line, words > 1 && !bytes.overrun ? ' ' : '\0');
        free(word);
    }
    replace(&recording->command, line.items);
}

static void take_event_names(struct recording *recording, struct bytes bytes)
{
    uint64_t count = take_number(&bytes, sizeof(uint32_t));
    uint64_t attribute_bytes = take_number(&bytes, sizeof(uint32_t));
    for (size_t i = 0; i < count && i < recording->events.count && !bytes.overrun; i++) {
        take_bytes(&bytes, attribute_bytes);
        uint64_t ids = take_number(&bytes, sizeof(uint32_t));
        replace(&recording->events.items[i].name, take_text(&bytes));
        take_bytes(&bytes, ids * sizeof(uint64_t));
    }
}

static void take_feature(struct recording *recording, uint64_t feature, struct bytes bytes)
{
    if (feature == FEATURE_HOST)
        replace(&recording->host, take_text(&bytes));
    else if (feature == FEATURE_RELEASE)
        replace(&recording->release, take_text(&bytes));
    else if (feature == FEATURE_MACHINE)
        replace(&recording->machine, take_text(&bytes));
    else if (feature == FEATURE_COMMAND)
        take_command(recording, bytes);
    else if (feature == FEATURE_EVENT_NAMES)
        take_event_names(recording, bytes);
    recording->has_more_files |= feature == FEATURE_FOLDER;
    while (feature == FEATURE_BUILD_IDS && bytes.left > 0 && !bytes.overrun)
        take_build_id(recording, &bytes);
}

static void take_event_update(struct recording *recording, struct bytes *body)
{
    enum {
        UPDATE_NAME = 2
    };
    uint64_t kind = take_number(body, sizeof(uint64_t));
    uint32_t event = map_get(&recording->event_of_id, take_number(body, sizeof(uint64_t)), 0);
    if (kind == UPDATE_NAME && event != MAP_ABSENT)
        replace(&recording->events.items[event].name, copy_text(*body));
}

bool recording_take(struct recording *recording, const struct perf_event_header *record)
{
    struct bytes body = {(const char *)record, record->size, false};
    if (record->type == RECORD_BUILD_ID)
        take_build_id(recording, &body);
    else
        take_bytes(&body, sizeof *record);
    if (record->type == RECORD_EVENT) {
        struct bytes head = body;
        take_number(&head, sizeof(uint32_t));
        struct bytes attributes = take_bytes(&body, take_number(&head, sizeof(uint32_t)));
        if (attributes.left < PERF_ATTR_SIZE_VER0 ||
            recording->events.count == RECORDING_MOST_EVENTS)
            return false;
        add_event(recording, attributes, body);
    } else if (record->type == RECORD_FEATURE) {
        uint64_t feature = take_number(&body, sizeof(uint64_t));
        take_feature(recording, feature, body);
    } else if (record->type == RECORD_EVENT_UPDATE) {
        take_event_update(recording, &body);
    }
    return !body.overrun;
}

struct open_file {
    int descriptor;
    uint64_t bytes;
    uint64_t allowance; /* sections do not overlap, so together they are no larger than the file */
};

/* `next` is NULL unless the file holds the whole section. Free it. */
static struct bytes read_section(struct open_file *file, struct file_section section)
{
    if (section.offset > file->bytes || section.bytes > file->bytes - section.offset ||
        section.bytes > file->allowance || section.bytes > LARGEST_SECTION_BYTES)
        return (struct bytes){.overrun = true};
    file->allowance -= section.bytes;
    char *copy = memory_zeroed((size_t)section.bytes + 1, 1);
    ssize_t length = pread(file->descriptor, copy, (size_t)section.bytes, (off_t)section.offset);
    return (struct bytes){copy, length > 0 ? (size_t)length : 0, false};
}

struct file_header {
    uint64_t magic, bytes, event_bytes;
    struct file_section events, data, unused;
    uint64_t features; /* the first of four words; those that matter here are all in it */
};

static bool read_events(struct recording *recording, struct open_file *file,
                        const struct file_header *header)
{
    if (header->event_bytes < PERF_ATTR_SIZE_VER0 + sizeof(struct file_section) ||
        header->events.bytes / header->event_bytes > RECORDING_MOST_EVENTS)
        return false;
    struct bytes all = read_section(file, header->events);
    for (struct bytes rest = all; rest.left >= header->event_bytes;) {
        struct bytes attributes =
            take_bytes(&rest, header->event_bytes - sizeof(struct file_section));
        struct file_section place = {.offset = take_number(&rest, sizeof(uint64_t))};
        place.bytes = take_number(&rest, sizeof(uint64_t));
        struct bytes ids = read_section(file, place);
        add_event(recording, attributes, ids);
        free((void *)ids.next);
    }
    free((void *)all.next);
    return recording->events.count > 0;
}

/* A table after the data gives a section for each feature. */
static void read_features(struct recording *recording, struct open_file *file,
                          const struct file_header *header)
{
    uint64_t place = header->data.offset + header->data.bytes;
    for (unsigned feature = 0; feature <= FEATURE_FOLDER; feature++) {
        struct file_section section;
        if (!(header->features >> feature & 1))
            continue;
        if (pread(file->descriptor, &section, sizeof section, (off_t)place) != sizeof section)
            return;
        place += sizeof section;
        struct bytes bytes = read_section(file, section);
        if (bytes.next)
            take_feature(recording, feature, bytes);
        free((void *)bytes.next);
    }
}

bool recording_read_file(struct recording *recording, int descriptor, const char *name,
                         struct file_section *data, struct error *error)
{
    struct stat status = {0};
    struct file_header header;
    fstat(descriptor, &status);
    struct open_file file = {descriptor, (uint64_t)status.st_size, (uint64_t)status.st_size};
    if (pread(descriptor, &header, sizeof header, 0) != sizeof header ||
        header.data.offset > file.bytes || !read_events(recording, &file, &header))
        return error_set(error,
                         "%s: the header of this file of perf's is cut short or damaged, or lists "
                         "more than %d events; copy it again, or record anew",
                         name, RECORDING_MOST_EVENTS);
    *data = header.data;
    if (header.data.bytes > 0 && header.data.bytes <= file.bytes)
        read_features(recording, &file, &header);
    return true;
}

uint32_t recording_event_of(const struct recording *recording,
                            const struct perf_event_header *record)
{
    if (recording->events.count <= 1)
        return recording->events.count ? 0 : MAP_ABSENT;
    /* All events have the id in one place. It is 0 in the records that perf makes up. */
    size_t offset = perf_record_id_offset(&recording->events.items[0].attributes, *record);
    uint64_t id = 0;
    if (offset)
        memcpy(&id, (const char *)record + offset, sizeof id);
    uint32_t event = id ? map_get(&recording->event_of_id, id, 0) : 0;
    return event == MAP_ABSENT && record->type != PERF_RECORD_SAMPLE ? 0 : event;
}

char *recording_event_name(const struct recording *recording, uint32_t event)
{
    const struct recorded_event *recorded = &recording->events.items[event];
    if (recorded->name && *recorded->name)
        return memory_copy_text(recorded->name);
    const struct perf_event_attr *attributes = &recorded->attributes;
    const char *known = sample_event_name(attributes->type, attributes->config);
    return known ? memory_format("%s%s", known, attributes->exclude_kernel ? ":u" : "")
                 : memory_format("event%" PRIu32 "r%" PRIx64, attributes->type,
                                 (uint64_t)attributes->config);
}

void recording_free(struct recording *recording)
{
    for (size_t i = 0; i < recording->events.count; i++)
        free(recording->events.items[i].name);
    for (size_t i = 0; i < recording->build_ids.count; i++)
        free(recording->build_ids.items[i]);
    VECTOR_FREE(&recording->events);
    VECTOR_FREE(&recording->build_ids);
    map_free(&recording->event_of_id);
    map_free(&recording->build_id_of_path);
    free(recording->host);
    free(recording->release);
    free(recording->machine);
    free(recording->command);
}
