# The engine shares its process with the profiled program, whose vector registers and thread
# pointer stay in place while the engine's C code runs. So that code uses neither: no vector
# instructions, no stack protector, no lazy binding, and no fortified calls into libc.
file(GLOB_RECURSE engine_sources CONFIGURE_DEPENDS
     src/engine/*.c src/engine/*.S src/collector/*.c src/sim/*.c src/arm/*.c)
add_executable(engine)
target_compile_options(engine PRIVATE -O2 -mgeneral-regs-only -fno-stack-protector -U_FORTIFY_SOURCE
  -fvisibility=hidden -fPIE)
set_target_properties(engine PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/libexec/finegrind)

if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  list(FILTER engine_sources EXCLUDE REGEX "/src/[a-z]+/x86/")
  # x18 is the thread's. The program may turn the keys of pointer authentication off or over.
  target_compile_options(engine PRIVATE -ffixed-x18 -mbranch-protection=none -mno-outline-atomics)
else()
  list(FILTER engine_sources EXCLUDE REGEX "/src/([a-z]+/aarch64|arm)/[^/]*$")
  target_compile_options(engine PRIVATE -fcf-protection=none)
  target_link_libraries(engine PRIVATE library::Zydis)
endif()
target_sources(engine PRIVATE ${engine_sources} src/protocol/layout.c src/protocol/program.c
  src/protocol/segment.c)

# A board or a sysroot may have any C library. libc_free.c comes first, and so wins over glibc.
if(FINEGRIND_BOARD OR FINEGRIND_ONLY_ENGINE)
  target_link_options(engine PRIVATE -static-pie LINKER:-z,muldefs)
else()
  target_link_options(engine PRIVATE -pie LINKER:-z,now)
endif()
