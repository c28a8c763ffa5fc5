/* The engine's stream comes first, then the objects, then a trailer. */
#include "recorder/kept_file.h"

#include "base/hash_index.h"
#include "base/memory.h"
#include "process/procfs.h"
#include "protocol/program.h"

#include <inttypes.h>
#include <libdeflate.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

/* Its path follows, with a NUL. */
struct kept_object {
    uint64_t load_bias, identity, path_bytes;
};

struct trailer {
    uint64_t origin, stream_bytes;
    uint64_t checksum; /* of all before it */
};

static uint64_t mix_text(uint64_t hash, const char *text)
{
    return hash_mix(hash, hash_bytes(text, strlen(text)));
}

static uint64_t mix_rule(uint64_t hash, struct recording_rule rule)
{
    return hash_mix(hash, hash_bytes((const char *)&rule, sizeof rule));
}

/* A write through a shared mapping need not change a file's times. Packages are not written so. */
static uint64_t mix_code(uint64_t hash, const struct code_file *file)
{
    const struct object_info *info = object_info(file->object);
    for (size_t i = 0; !object_is_packaged(file->path) && i < info->segment_count; i++) {
        size_t count = 0;
        const uint8_t *bytes = object_bytes(file->object, info->segments[i].address, &count);
        if (bytes && info->segments[i].executable)
            hash = hash_mix(hash, libdeflate_crc32(0, bytes, count));
    }
    return hash;
}

/* All that translations can have taken from an object: its bytes, its symbols and their rules. */
static uint64_t identity_of(const struct code_map *code, const struct session *session,
                            uint32_t index)
{
    const struct code_file *file = code->objects.items[index].file;
    const struct recording_object *object = &session->shared->objects[index];
    uint64_t hash =
        mix_text(hash_file_status(0, &file->status), object_info(file->object)->build_id);
    hash = mix_rule(mix_code(hash, file), object->unnamed_rule);
    for (uint32_t i = object->first_symbol;
         i - object->first_symbol < object->symbol_count && i < code->symbol_count; i++) {
        const struct recording_symbol *symbol = &session->shared->symbols[i];
        hash = mix_rule(
            hash_mix(hash_mix(hash, symbol->start), hash_pair(symbol->bytes, symbol->namesake)),
            symbol->rule);
    }
    return hash;
}

static uint64_t mix_options(uint64_t hash, const struct record_options *options)
{
    hash = hash_mix(hash, hash_pair(options->compat_mode, options->skip_plt));
    for (size_t i = 0; i < options->patterns.count; i++) {
        const struct record_pattern *pattern = &options->patterns.items[i];
        hash = hash_mix(hash_mix(mix_text(hash, pattern->pattern), pattern->flags),
                        hash_pair((uint32_t)pattern->recursion_levels, (uint32_t)pattern->callers));
    }
    for (size_t i = 0; i < options->skipped_objects.count; i++)
        hash = mix_text(hash, options->skipped_objects.items[i]);
    return hash;
}

/* What tells one file from another, or 0. The boot stands for the machine, its processor and its
 * kernel. Scripts share their interpreter's file. */
static uint64_t find_key(const struct code_map *code, const struct session *session,
                         const char *path)
{
    static struct program program;
    char *real = program_resolve(&program, path) ? NULL : realpath(program.path, NULL);
    char boot[64];
    struct recording_settings settings;
    memcpy(&settings, &session->settings, sizeof settings);
    settings.terminal_fds = 0;
    uint64_t key = mix_options(hash_bytes((const char *)&settings, sizeof settings), code->options);
    key = real && procfs_kernel_text("random/boot_id", boot, sizeof boot)
              ? mix_text(mix_text(mix_text(key, session->shared->collector_path), real), boot)
              : 0;
    free(real);
    return key;
}

static bool describe_objects(struct code_map *code, struct session *session, const char *at,
                             const char *end)
{
    for (struct kept_object object; at < end; at += sizeof object + object.path_bytes) {
        memcpy(&object, at, sizeof object);
        uint32_t index = (uint32_t)code->objects.count;
        if (code_map_expect(code, session, at + sizeof object, object.load_bias) != index ||
            identity_of(code, session, index) != object.identity)
            return false;
    }
    return true;
}

static bool is_sound(const struct kept_file *kept, struct code_map *code, struct session *session)
{
    const char *bytes = kept->offered.contents.iov_base;
    size_t count = kept->offered.contents.iov_len;
    struct trailer trailer;
    if (count < sizeof trailer)
        return false;
    memcpy(&trailer, bytes + count - sizeof trailer, sizeof trailer);
    return trailer.origin == kept->origin &&
           trailer.checksum == libdeflate_crc32(0, bytes, count - sizeof trailer.checksum) &&
           describe_objects(code, session, bytes + trailer.stream_bytes,
                            bytes + count - sizeof trailer);
}

void kept_file_open(struct kept_file *kept, struct code_map *code, struct session *session,
                    const char *program)
{
    kept_file_close(kept);
    struct stat engine;
    uint64_t key = recording_keeps_code(&session->settings) && cache_folder_is_wanted()
                       ? find_key(code, session, program)
                       : 0;
    if (!key || stat(session->shared->collector_path, &engine) != 0)
        return;
    kept->origin = hash_file_status(key, &engine);
    kept->name = memory_format("code-%016" PRIx64 CACHE_FOLDER_SUFFIX, key);
    kept->offered = cache_folder_map(kept->name);
    if (!is_sound(kept, code, session))
        kept->offered.inode = 0;
    /* The mapping stays, so that no other file can get the inode. */
    session_unmap_pages(kept->offered.contents.iov_base, kept->offered.contents.iov_len);
}

int64_t kept_file_offer(struct kept_file *kept, struct session *session)
{
    if (!kept->name)
        return -1;
    snprintf(session->shared->text, RECORDING_PATH_BYTES, "%s/%s", cache_folder_path(), kept->name);
    /* An engine that asks again could not read it. */
    uint64_t inode = kept->offered.inode;
    kept->offered.inode = 0;
    return (int64_t)(inode & INT64_MAX);
}

static bool can_name_objects(const struct code_map *code)
{
    for (size_t i = 1; i < code->objects.count; i++)
        if (!code_map_is_unchanged(code->objects.items[i].file))
            return false;
    return !code->skipped.count;
}

static void add_to_ending(struct kept_file *kept, const void *bytes, size_t count)
{
    VECTOR_LENGTHEN(&kept->ending, kept->ending.count + count);
    memcpy(kept->ending.items + kept->ending.count - count, bytes, count);
}

/* All that follows the stream, but for the checksum. */
static void prepare_ending(struct kept_file *kept, const struct code_map *code)
{
    for (uint32_t i = 1; i < code->objects.count; i++) {
        struct loaded_object loaded = code->objects.items[i];
        struct kept_object object = {loaded.load_bias, identity_of(code, kept->session, i),
                                     strlen(loaded.file->path) + 1};
        add_to_ending(kept, &object, sizeof object);
        add_to_ending(kept, loaded.file->path, object.path_bytes);
    }
    add_to_ending(kept, &(struct trailer){kept->origin, kept->stream_bytes, 0},
                  offsetof(struct trailer, checksum));
}

static uint32_t append(struct kept_file *kept, uint32_t checksum, void *bytes, size_t count)
{
    cache_draft_append(&kept->draft, &(struct iovec){bytes, count}, 1);
    return libdeflate_crc32(checksum, bytes, count);
}

/* Takes every piece, even if it cannot be written. */
static void *write_file(void *data)
{
    struct kept_file *kept = data;
    uint64_t checksum = 0, left = kept->stream_bytes;
    for (size_t piece; left && session_await_piece(kept->session); left -= piece) {
        piece = MIN(left, (uint64_t)RECORDING_PIECE_BYTES);
        checksum = append(kept, (uint32_t)checksum, kept->session->shared->text, piece);
        session_take_piece(kept->session);
    }
    kept->draft.has_failed |= left != 0;
    checksum = append(kept, (uint32_t)checksum, kept->ending.items, kept->ending.count);
    append(kept, 0, &checksum, sizeof checksum);
    cache_draft_end(&kept->draft);
    return NULL;
}

int64_t kept_file_accept(struct kept_file *kept, const struct code_map *code,
                         const struct session *session, uint64_t bytes)
{
    if (!kept->name || kept->session)
        return -1;
    if (!bytes)
        cache_folder_remove(kept->name);
    /* What a process with fewer rights could write must not run with ours. */
    if (!bytes || !procfs_has_our_rights(code->pid) || !can_name_objects(code) ||
        !cache_draft_begin(&kept->draft, kept->name, bytes))
        return -1;
    kept->session = session;
    kept->stream_bytes = bytes;
    prepare_ending(kept, code);
    if (!kept->draft.has_failed && pthread_create(&kept->writer, NULL, write_file, kept) == 0)
        return 0;
    kept->session = NULL;
    kept->draft.has_failed = true;
    cache_draft_end(&kept->draft);
    return -1;
}

void kept_file_close(struct kept_file *kept)
{
    if (kept->session)
        pthread_join(kept->writer, NULL);
    VECTOR_FREE(&kept->ending);
    if (kept->offered.contents.iov_base)
        munmap(kept->offered.contents.iov_base, kept->offered.contents.iov_len);
    free(kept->name);
    *kept = (struct kept_file){0};
}
