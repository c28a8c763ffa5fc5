#include "launch/arm.h"

#include "base/memory.h"
#include "launch/engine.h"
#include "launch/start_recorder.h"
#include "process/find_program.h"
#include "protocol/qemu_command.h"

#include <byteswap.h>
#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define GOOD_QEMU "Debian 12's qemu-user"

enum {
    PROBE_BYTES = 2048
};

struct family {
    const char *name; /* QEMU's */
    const char *cpu;  /* has no SVE, whose accesses QEMU 7.2 does not report */
    const char *cross_sysroot;
};

static const struct family aarch64 = {"aarch64", "cortex-a57", "/usr/aarch64-linux-gnu"};
static const struct family arm = {"arm", "cortex-a15", "/usr/arm-linux-gnueabihf"};

struct arm_program {
    const struct family *family;
    char loader[PATH_MAX]; /* empty for a static program */
};

bool launch_needs_qemu(unsigned machine)
{
#if defined(__x86_64__)
    return machine == EM_ARM || machine == EM_AARCH64 || machine == bswap_16(EM_ARM) ||
           machine == bswap_16(EM_AARCH64);
#else
    (void)machine;
    return false;
#endif
}

/* The option that the plugin cannot serve, or NULL. */
static const char *option_for_engine(const struct record_options *options)
{
    const struct recording_settings *settings = &options->settings;
    if (settings->repeatable)
        return settings->isolate ? "--isolate" : "--repeatable";
    if (settings->serial && options->compat_mode == COMPAT_NONE)
        return "--threads=serial";
    if (settings->heap || settings->data)
        return settings->data ? "--data" : "--heap";
    if (settings->cycles)
        return "--cycles";
    return settings->host_cpu ? "--cpu=host" : NULL;
}

/* Returns what is wrong with the file, or NULL. */
static const char *read_headers(Elf *elf, struct arm_program *program)
{
    static const char damaged[] = "is cut short or damaged; build or copy it again";
    GElf_Ehdr header;
    size_t file_bytes = 0;
    const char *bytes = elf_rawfile(elf, &file_bytes);
    if (!bytes || !gelf_getehdr(elf, &header))
        return damaged;
    if (header.e_machine != EM_ARM && header.e_machine != EM_AARCH64)
        return "is not for ARM; give --sysroot the board's own files";
    program->family = header.e_machine == EM_ARM ? &arm : &aarch64;
    if (header.e_ident[EI_DATA] != ELFDATA2LSB ||
        (header.e_ident[EI_CLASS] == ELFCLASS64) != (program->family == &aarch64))
        return "is big-endian or ILP32, which cannot be recorded; use `finegrind sample`";
    if (header.e_type != ET_EXEC && header.e_type != ET_DYN)
        return "is an ELF file but no program; link it first";
    for (int i = 0; i < header.e_phnum; i++) {
        GElf_Phdr segment;
        if (!gelf_getphdr(elf, i, &segment))
            return damaged;
        if ((segment.p_type != PT_LOAD && segment.p_type != PT_INTERP) || !segment.p_filesz)
            continue;
        if (segment.p_filesz > file_bytes || segment.p_offset > file_bytes - segment.p_filesz)
            return damaged;
        if (segment.p_type == PT_INTERP && segment.p_filesz < sizeof program->loader)
            memcpy(program->loader, bytes + segment.p_offset, segment.p_filesz);
    }
    return header.e_phnum ? NULL : damaged;
}

static bool read_program(const char *path, struct arm_program *program, struct error *error)
{
    *program = (struct arm_program){0};
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return error_set(error, "cannot read %s: %s", path, strerror(errno));
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
    const char *problem = read_headers(elf, program);
    elf_end(elf);
    close(file);
    return !problem || error_set(error, "%s %s", path, problem);
}

enum loader_state {
    LOADER_MISSING,
    LOADER_BAD,
    LOADER_GOOD
};

static enum loader_state check_loader(const struct arm_program *program, const char *sysroot,
                                      struct error *error)
{
    char *path = memory_format("%s%s", sysroot, program->loader);
    enum loader_state state = LOADER_BAD;
    struct stat status;
    struct arm_program loader;
    if (lstat(path, &status) != 0)
        state = LOADER_MISSING;
    else if (stat(path, &status) != 0)
        error_set(error,
                  "the loader %s is a link that leads nowhere on this machine; make the "
                  "sysroot's links relative, as `symlinks -cr` does",
                  path);
    else if (read_program(path, &loader, error) &&
             (loader.family == program->family ||
              error_set(error, "the loader %s is for %s, and the program for %s; check --sysroot",
                        path, loader.family->name, program->family->name)))
        state = LOADER_GOOD;
    free(path);
    return state;
}

/* Returns the first sysroot that has the program's loader, or NULL. */
static const char *choose_sysroot(const struct record_options *options, const char *path,
                                  const struct arm_program *program, struct error *error)
{
    const char *prefix = getenv("QEMU_LD_PREFIX");
    const char *usual[] = {prefix ? prefix : "/", program->family->cross_sysroot};
    bool is_given = options->sysroots.count > 0;
    const char *const *sysroots = is_given ? options->sysroots.items : usual;
    size_t count = is_given ? options->sysroots.count : COUNT_OF(usual);
    if (!program->loader[0])
        return sysroots[0];
    for (size_t i = 0; i < count; i++) {
        enum loader_state state = check_loader(program, sysroots[i], error);
        if (state != LOADER_MISSING)
            return state == LOADER_GOOD ? sysroots[i] : NULL;
    }
    error_set(error,
              "%s needs the loader %s, which is not %s%s; give --sysroot the folder that holds the "
              "board's /lib, or link with -static",
              path, program->loader, is_given ? "in the sysroot " : "on this machine",
              is_given ? sysroots[0] : "");
    return NULL;
}

static char *find_qemu(const struct record_options *options, const struct family *family,
                       struct error *error)
{
    char *name = memory_format("qemu-%s", family->name);
    int ignored;
    struct error reason;
    char *path = find_program(options->qemu ? options->qemu : name, &ignored, &reason);
    if (!path && !options->qemu) {
        char *static_name = memory_format("%s-static", name);
        path = find_program(static_name, &ignored, &reason);
        free(static_name);
    }
    if (!path && options->qemu)
        error_set(error, "--qemu=%s; give the path of a %s", reason.message, name);
    else if (!path)
        error_set(error,
                  "an ARM program runs under %s, which is not on PATH; install qemu-user, or "
                  "name one with --qemu",
                  name);
    free(name);
    return path;
}

/* Starts QEMU with the plugin and no session, and keeps the start of what it prints. Returns
 * whether it got as far as the program's first instruction. */
static bool run_probe(struct qemu_command command, const char *path, char *output, size_t capacity)
{
    int ends[2];
    *output = '\0';
    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    pid_t child = fork();
    if (child == 0) {
        int reply = fcntl(ends[1], F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
        dup2(reply, STDOUT_FILENO);
        dup2(reply, STDERR_FILENO);
        command.segment = QEMU_PROBE;
        qemu_command_exec(&command, path, (char *[]){NULL}, environ);
        dprintf(reply, "%s", strerror(errno));
        _exit(1);
    }
    close(ends[1]);
    size_t length = 0;
    for (ssize_t got; (got = read(ends[0], output + length, capacity - 1 - length)) > 0;)
        length += (size_t)got;
    output[length] = '\0';
    close(ends[0]);
    /* Where SIGCHLD is ignored, no status is left to wait for. */
    int status = 0;
    if (child > 0)
        TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    return status == 0;
}

enum probe_result {
    PROBE_STARTED,
    PROBE_FAILED,
    PROBE_NO_PLUGIN
};

static enum probe_result probe(struct qemu_command *command, const char *path,
                               const struct family *family, struct error *error)
{
    char output[PROBE_BYTES];
    bool loads = run_probe(*command, path, output, sizeof output);
    command->needs_newest_api = strstr(output, "API version") != NULL;
    if (command->needs_newest_api)
        loads = run_probe(*command, path, output, sizeof output);
    char *reply = strstr(output, QEMU_PROBE_REPLY);
    long version = reply ? strtol(reply + strlen(QEMU_PROBE_REPLY), &reply, 10) : 0;
    if (reply ? version > QEMU_NEWEST_API : strstr(output, "API version") != NULL) {
        error_set(error,
                  "%s has a plugin API that finegrind does not know; give --qemu a "
                  "QEMU from 7.2 to 11.1, such as " GOOD_QEMU,
                  command->qemu);
        return PROBE_NO_PLUGIN;
    }
    if (!reply) {
        error_set(error,
                  "%s cannot load plugins (%.*s); give --qemu a dynamically linked one "
                  "with plugin support, such as " GOOD_QEMU,
                  command->qemu, (int)strcspn(output, "\n"),
                  *output ? output : "it printed nothing");
        return PROBE_NO_PLUGIN;
    }
    const char *name = strsep(&reply, "\n") + 1, *complaint = reply ? reply : "";
    if (strcmp(name, family->name) != 0)
        error_set(error, "%s runs programs for %s, and this one is for %s; use qemu-%s",
                  command->qemu, name, family->name, family->name);
    else if (!loads)
        error_set(error, "QEMU cannot start %s (%.*s); check QEMU_CPU, --sysroot and `ulimit -v`",
                  path, (int)strcspn(complaint, "\n"), complaint);
    else
        return PROBE_STARTED;
    return PROBE_FAILED;
}

/* Returns only on failure: false if this QEMU does not take the plugin at all. */
static bool try_plugin(const struct record_options *options, const char *path,
                       const struct family *family, struct qemu_command command,
                       struct error *error)
{
    char *plugin = launch_find_collector("qemu-plugin.so", error);
    command.plugin = plugin;
    command.stack_bytes = options->settings.main_stack_bytes;
    enum probe_result result = plugin ? probe(&command, path, family, error) : PROBE_FAILED;
    struct record_options adapted = *options;
    /* The plugin does not watch the program's writes, which would run into a progress line. */
    adapted.settings.terminal_fds = 0;
    command.segment = result == PROBE_STARTED ? launch_recorder(&adapted, plugin, error) : -1;
    if (command.segment >= 0) {
        qemu_command_exec(&command, path, options->command, environ);
        error_set(error, "cannot start %s: %s", command.qemu, strerror(errno));
    }
    free(plugin);
    return result != PROBE_NO_PLUGIN;
}

/* Whether the engine gets as far as saying that it is not to be run by hand. */
static bool runs_engine(struct qemu_command command, const char *engine, struct error *error)
{
    char output[PROBE_BYTES];
    run_probe(command, engine, output, sizeof output);
    return strncmp(output, "finegrind: ", strlen("finegrind: ")) == 0 ||
           error_set(error, "%s cannot run AArch64 programs (%.*s); check --qemu and QEMU_CPU",
                     command.qemu, (int)strcspn(output, "\n"),
                     *output ? output : "it printed nothing");
}

/* Returns only on failure. */
static void try_engine(const struct record_options *options, const char *path,
                       struct qemu_command command, bool names_cpu, struct error *error)
{
    char *engine = launch_find_collector("engine-aarch64", error);
    /* The program may change its working directory before an exec. */
    char *qemu = realpath(command.qemu, NULL);
    struct record_options adapted = *options;
    adapted.settings.host_cpu |= names_cpu;
    command.qemu = qemu ? qemu : command.qemu;
    if (options->settings.host_cpu && !names_cpu)
        command.cpu = "max,pauth-impdef=on";
    if (!engine)
        error_set(error,
                  "%s needs the engine for AArch64, which this build lacks; install "
                  "gcc-aarch64-linux-gnu and build finegrind again",
                  option_for_engine(options) ? option_for_engine(options)
                                             : "a QEMU without plugins");
    else if (runs_engine(command, engine, error))
        launch_engine(&adapted, engine, path, &command, error);
    free(qemu);
    free(engine);
}

int launch_arm(const struct record_options *options, const char *path, struct error *error)
{
    struct arm_program program;
    if (!read_program(path, &program, error))
        return STATUS_CANNOT_RUN;
    if (option_for_engine(options) && program.family != &aarch64) {
        error_set(error, "%s is not available for 32-bit ARM programs; leave it out",
                  option_for_engine(options));
        return STATUS_BAD_OPTION;
    }
    const char *chosen = choose_sysroot(options, path, &program, error);
    if (!chosen)
        return STATUS_NOT_FOUND;
    /* The program may change its working directory. */
    char *sysroot = realpath(chosen, NULL);
    if (!sysroot)
        error_set(error, "the sysroot %s: %s; check --sysroot", chosen, strerror(errno));
    char *qemu = sysroot ? find_qemu(options, program.family, error) : NULL;
    const char *cpu = getenv("QEMU_CPU");
    struct qemu_command command = {
        .qemu = qemu, .cpu = cpu && *cpu ? cpu : program.family->cpu, .sysroot = sysroot};
    bool is_tried = qemu && !option_for_engine(options) &&
                    try_plugin(options, path, program.family, command, error);
    if (qemu && !is_tried && program.family == &aarch64)
        try_engine(options, path, command, cpu && *cpu, error);
    free(qemu);
    free(sysroot);
    return EXIT_FAILURE;
}
