#include "formats/input.h"

#include "base/memory.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

enum {
    BLOCK_BYTES = 128 * 1024
};

struct zstd_stage {
    ZSTD_DStream *stream;
    ZSTD_inBuffer pending;
    bool inside_frame;
    char compressed[BLOCK_BYTES];
};

static bool damaged(const struct input *input, const char *cause, struct error *error)
{
    return error_set(error, "%s: the compressed data is damaged (%s); copy the file again",
                     input->name, cause);
}

/* zlib passes through whatever is not gzip. */
static bool read_block(struct input *input, void *block, size_t *length, struct error *error)
{
    int count = gzread(input->file, block, BLOCK_BYTES);
    int cause = errno;
    int status = Z_OK;
    gzerror(input->file, &status);
    if (status == Z_ERRNO)
        return error_set(error, "cannot read %s: %s; name a profile file", input->name,
                         strerror(cause));
    if (status != Z_OK && status != Z_BUF_ERROR)
        return damaged(input, zError(status), error);
    input->cut |= status == Z_BUF_ERROR;
    *length = count > 0 ? (size_t)count : 0;
    return true;
}

static bool read_zstd_block(struct input *input, void *block, size_t *length, struct error *error)
{
    struct zstd_stage *zstd = input->zstd;
    ZSTD_outBuffer output = {block, BLOCK_BYTES, 0};
    while (output.pos < output.size) {
        if (zstd->pending.pos == zstd->pending.size) {
            zstd->pending.pos = 0;
            if (!read_block(input, zstd->compressed, &zstd->pending.size, error))
                return false;
        }
        if (!zstd->pending.size && !zstd->inside_frame)
            break;
        size_t before = output.pos;
        size_t status = ZSTD_decompressStream(zstd->stream, &output, &zstd->pending);
        if (ZSTD_isError(status))
            return damaged(input, ZSTD_getErrorName(status), error);
        zstd->inside_frame = status != 0;
        if (!zstd->pending.size && output.pos == before) {
            input->cut |= zstd->inside_frame;
            break;
        }
    }
    *length = output.pos;
    return true;
}

bool input_advance(struct input *input, size_t consumed, struct error *error)
{
    if (consumed) {
        input->bytes.count -= consumed;
        memmove(input->bytes.items, input->bytes.items + consumed, input->bytes.count);
    }
    VECTOR_RESERVE(&input->bytes, BLOCK_BYTES + 1);
    char *block = input->bytes.items + input->bytes.count;
    size_t length = 0;
    if (!(input->zstd ? read_zstd_block : read_block)(input, block, &length, error))
        return false;
    input->bytes.count += length;
    input->ended = length == 0;
    return true;
}

bool input_read_all(struct input *input, int limit_mib, const char *kind, struct error *error)
{
    while (!input->ended) {
        if (input->bytes.count > (size_t)limit_mib << 20)
            return error_set(error, "%s is larger than the limit of %d MiB for %s", input->name,
                             limit_mib, kind);
        if (!input_advance(input, 0, error))
            return false;
    }
    return true;
}

size_t input_mark_length(const char *text, size_t length)
{
    return length >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}

static bool starts_zstd_frame(const struct input *input)
{
    uint32_t magic = 0;
    if (input->bytes.count >= sizeof magic)
        memcpy(&magic, input->bytes.items, sizeof magic);
    magic = le32toh(magic);
    return magic == ZSTD_MAGICNUMBER ||
           (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
}

const char *input_name(const char *path)
{
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

bool input_open(struct input *input, const char *path, struct error *error)
{
    *input = (struct input){.name = input_name(path)};
    int descriptor = input->name == path ? open(path, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);
    input->descriptor = descriptor;
    input->file = gzdopen(descriptor, "rb");
    if (!input->file)
        return error_set(error, "cannot open %s: %s; %s", input->name, strerror(errno),
                         errno == EACCES ? "ask its owner for read access" : "check the path");
    if (!input_advance(input, 0, error))
        return false;
    if (!starts_zstd_frame(input))
        return true;
    struct zstd_stage *zstd = input->zstd = memory_zeroed(1, sizeof *zstd);
    zstd->stream = ZSTD_createDStream();
    zstd->pending.src = memcpy(zstd->compressed, input->bytes.items, input->bytes.count);
    zstd->pending.size = input->bytes.count;
    return input_advance(input, input->bytes.count, error);
}

/* Replaces the file, and forgets what was read of the old one. */
static void take_descriptor(struct input *input, int descriptor)
{
    input_close(input);
    *input = (struct input){input->name, .cut = input->cut, .descriptor = descriptor,
                            .file = memory_checked(gzdopen(descriptor, "rb"))};
}

bool input_make_seekable(struct input *input, struct error *error)
{
    if (!input->zstd && gzdirect(input->file) && lseek(input->descriptor, 0, SEEK_CUR) >= 0)
        return true;
    const char *folder = getenv("TMPDIR") ? getenv("TMPDIR") : P_tmpdir;
    char *path = memory_format("%s/finegrind-XXXXXX", folder);
    int copy = mkostemp(path, O_CLOEXEC);
    bool written = copy >= 0 && unlink(path) == 0;
    bool advanced = true;
    free(path);
    while (written && advanced && !input->ended) {
        errno = ENOSPC; /* the cause of a short write */
        written =
            write(copy, input->bytes.items, input->bytes.count) == (ssize_t)input->bytes.count;
        advanced = !written || input_advance(input, input->bytes.count, error);
    }
    if (!written)
        error_set(
            error,
            "cannot copy %s into %s: %s; set TMPDIR to a folder with room, or name a plain file",
            input->name, folder, strerror(errno));
    if (copy >= 0)
        take_descriptor(input, copy);
    return written && advanced;
}

bool input_seek(struct input *input, uint64_t offset, struct error *error)
{
    int descriptor = fcntl(input->descriptor, F_DUPFD_CLOEXEC, 0);
    if (descriptor < 0)
        return error_set(error, "cannot read %s: %s", input->name, strerror(errno));
    lseek(descriptor, (off_t)offset, SEEK_SET);
    take_descriptor(input, descriptor);
    return input_advance(input, 0, error);
}

void input_close(struct input *input)
{
    if (input->file)
        gzclose(input->file);
    if (input->zstd)
        ZSTD_freeDStream(input->zstd->stream);
    free(input->zstd);
    VECTOR_FREE(&input->bytes);
}
