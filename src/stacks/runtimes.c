#include "stacks/runtimes.h"

#include "base/memory.h"
#include "base/path.h"

#include <string.h>

enum {
    NOTABLE_PERCENT = 10,
    NOTABLE_UNNAMED_PERCENT = 2
};

static const struct {
    const char *object; /* its file's name, without "lib" or a version */
    const char *language, *cure;
} runtimes[] = {
    {"python", "Python", "run it with `python -X perf` or PYTHONPERFSUPPORT=1, from version 3.12"},
    {"node", "JavaScript",
     "run it with `node --perf-basic-prof --interpreted-frames-native-stack`"},
    {"deno", "JavaScript", "run it with `deno --v8-flags=--perf-basic-prof`"},
    {"jvm", "Java",
     "run it with `java -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions "
     "-XX:+DumpPerfMapAtExit`, or run `jcmd PID Compiler.perfmap` before sampling ends"},
    {"coreclr", ".NET", "run it with DOTNET_PerfMapEnabled=1"},
    {"mono-sgen", ".NET", "run it with `mono --jitmap`"},
    {"ruby", "Ruby", "run it with `ruby --yjit-perf`, from version 3.3"},
    {"php", "PHP", "turn on its JIT compiler, with opcache.jit_debug=0x10"},
    {"beam", "Erlang", "run it with `erl +JPperf true`"},
    {"luajit", "Lua", "build LuaJIT with -DLUAJIT_USE_PERFTOOLS"},
    {"julia", "Julia", "run it with ENABLE_JITPROFILING=1"},
    {"wasmtime", "WebAssembly", "run it with `wasmtime --profile=perfmap`"},
};

_Static_assert(COUNT_OF(runtimes) == RUNTIME_NONE, "the tally has room for each");

uint32_t runtimes_enter(struct runtime_tally *tally, const char *object_path, int64_t samples)
{
    const char *name = path_suffix(object_path, 1);
    name += strncmp(name, "lib", 3) == 0 ? 3 : 0;
    uint32_t runtime = 0;
    for (; runtime < RUNTIME_NONE; runtime++) {
        size_t length = strlen(runtimes[runtime].object);
        if (strncmp(name, runtimes[runtime].object, length) == 0 &&
            strchr(".-0123456789", name[length]))
            break;
    }
    tally->of[runtime].samples += runtime == RUNTIME_NONE ? 0 : samples;
    return runtime;
}

void runtimes_count_generated(struct runtime_tally *tally, uint32_t runtime, bool is_named,
                              int64_t samples)
{
    tally->of[runtime].has_names |= is_named;
    tally->of[runtime].unnamed_samples += is_named ? 0 : samples;
}

void runtimes_advise(const struct runtime_tally *tally, struct profile *profile, int64_t samples)
{
    double percent_each = samples ? 100 / (double)samples : 0;
    double unexplained = percent_each * (double)tally->of[RUNTIME_NONE].unnamed_samples;
    for (size_t runtime = 0; runtime < RUNTIME_NONE; runtime++) {
        struct runtime_counts counts = tally->of[runtime];
        double percent = percent_each * (double)counts.samples;
        if (counts.has_names || percent < NOTABLE_PERCENT)
            unexplained += percent_each * (double)counts.unnamed_samples;
        else
            profile_warn(profile, "no names of %s functions for %.0f%% of the samples: %s",
                         runtimes[runtime].language, percent, runtimes[runtime].cure);
    }
    if (unexplained > NOTABLE_UNNAMED_PERCENT)
        profile_warn(profile,
                     "no names for %.0f%% of the samples, in generated code: have the runtime "
                     "write /tmp/perf-<pid>.map, as node does with --perf-basic-prof",
                     unexplained);
}
