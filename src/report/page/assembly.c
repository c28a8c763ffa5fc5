/* Embeds the instructions that ran, and short stretches between them, as text. */
#include "base/memory.h"
#include "report/page/job.h"
#include "report/page/writer.h"

#define LONGEST_GAP_BYTES 32

struct binary {
    bool wanted;
    struct object *object;
    struct disassembler *disassembler;
    char *problem;
};

struct executed {
    uint64_t address;
    uint32_t function, object;
};

struct page_assembly {
    struct binary *binaries;          /* for each object of the profile */
    VECTOR(struct executed) executed; /* by function, then by address */
    size_t shard_count;
    struct page_job *job;
};

static void open_binary(struct binary *binary, const struct page_writer *writer, uint32_t index)
{
    const struct page_request *request = writer->request;
    struct profile_object recorded = writer->profile->objects.items[index];
    bool has_build_id = recorded.build_id != PROFILE_UNKNOWN;
    struct error error;
    binary->wanted = true;
    if (recorded.path == PROFILE_UNKNOWN) {
        binary->problem = memory_copy_text("the profile does not say which file holds this code");
        return;
    }
    binary->object =
        object_open_recorded(profile_name(writer->profile, recorded.path),
                             has_build_id ? profile_name(writer->profile, recorded.build_id) : NULL,
                             request->search, &error);
    if (binary->object)
        binary->disassembler = disassembler_open(binary->object, request->syntax, &error);
    if (!binary->disassembler) {
        binary->problem = memory_copy_text(error.message);
        return;
    }
    const char *path = object_info(binary->object)->path;
    VECTOR_PUSH(&writer->contents->binaries, memory_copy_text(path));
    const char *doubt = source_binary_doubt(request->sources, index, path);
    if (doubt)
        binary->problem = memory_format("%s %s", path, doubt);
}

/* Returns the address after the instruction, or 0 if there is none. */
static uint64_t put_instruction(struct page_table *table, struct binary *binary, uint32_t function,
                                uint64_t address, uint64_t limit)
{
    struct instruction instruction;
    if (!disassembler_decode(binary->disassembler, address, &instruction) ||
        instruction.size > limit - address)
        return 0;
    page_put(table, "function", function);
    page_put_step(table, "address", address);
    page_put(table, "size", instruction.size);
    page_put(table, "kind", instruction.kind);
    page_put(table, "distance", instruction.target ? (int64_t)(instruction.target - address) : 0);
    page_put_text(table, "text", instruction.text);
    page_end_row(table);
    return address + instruction.size;
}

static void write_binaries(struct page_writer *writer, struct binary *binaries)
{
    const struct profile *profile = writer->profile;
    struct page_table table = {0};
    for (size_t i = 0; i < profile->objects.count; i++) {
        struct binary *binary = &binaries[i];
        if (!binary->wanted)
            continue;
        page_put_text(&table, "path", profile_name(profile, profile->objects.items[i].path));
        page_put_text(&table, "found_at",
                      binary->disassembler ? object_info(binary->object)->path : "");
        page_put_text(&table, "problem", binary->problem ? binary->problem : "");
        page_end_row(&table);
        if (binary->disassembler)
            disassembler_close(binary->disassembler);
        if (binary->object)
            object_close(binary->object);
        free(binary->problem);
    }
    page_table_write(&table, writer->out, "binaries");
}

static void write_shards(FILE *out, void *opaque)
{
    const struct page_assembly *assembly = opaque;
    struct page_table *shards = memory_zeroed(assembly->shard_count, sizeof *shards);
    uint64_t next = 0;
    for (size_t i = 0; i < assembly->executed.count; i++) {
        const struct executed *at = &assembly->executed.items[i];
        struct binary *binary = &assembly->binaries[at->object];
        struct page_table *shard = &shards[at->function % assembly->shard_count];
        if (i > 0 && at[-1].function == at->function && at->address - next <= LONGEST_GAP_BYTES)
            while (next != 0 && next < at->address)
                next = put_instruction(shard, binary, at->function, next, at->address);
        next = put_instruction(shard, binary, at->function, at->address, UINT64_MAX);
    }
    for (size_t shard = 0; shard < assembly->shard_count; shard++)
        page_table_write(&shards[shard], out, "assembly%zu", shard);
    free(shards);
}

struct page_assembly *page_assembly_start(struct page_writer *writer,
                                          const struct listing *instructions)
{
    const struct analysis_function *functions = writer->request->analysis->functions.items;
    struct page_assembly *assembly = memory_zeroed(1, sizeof *assembly);
    assembly->binaries = memory_zeroed(writer->profile->objects.count, sizeof(struct binary));
    assembly->shard_count = writer->shard_count;
    for (size_t i = 0; i < instructions->spots.count; i++) {
        const struct listing_spot *spot = &instructions->spots.items[i];
        uint32_t object = functions[spot->function].object_index;
        struct binary *binary = &assembly->binaries[object];
        if (!binary->wanted)
            open_binary(binary, writer, object);
        if (binary->disassembler)
            VECTOR_PUSH(&assembly->executed,
                        (struct executed){spot->place.address, spot->function, object});
    }
    assembly->job = page_job_start(write_shards, assembly);
    return assembly;
}

void page_assembly_finish(struct page_assembly *assembly, struct page_writer *writer)
{
    page_job_finish(assembly->job, writer->out);
    write_binaries(writer, assembly->binaries);
    VECTOR_FREE(&assembly->executed);
    free(assembly->binaries);
    free(assembly);
}
