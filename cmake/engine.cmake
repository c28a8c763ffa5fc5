# The engine shares its process with the profiled program, whose vector registers and thread
# pointer stay in place while the engine's C code runs. So that code uses neither: no vector
# instructions, no stack protector, no lazy binding, and no fortified calls into libc.
set(collector_options -mgeneral-regs-only -fno-stack-protector -fcf-protection=none
    -U_FORTIFY_SOURCE -fvisibility=hidden)

file(GLOB_RECURSE engine_sources CONFIGURE_DEPENDS
     src/engine/*.c src/engine/*.S src/collector/*.c src/sim/*.c)
add_executable(engine ${engine_sources} src/protocol/program.c)
target_compile_options(engine PRIVATE ${collector_options} -fPIE)
target_link_options(engine PRIVATE -pie LINKER:-z,now)
target_link_libraries(engine PRIVATE library::Zydis)
set_target_properties(engine PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/libexec/finegrind)
add_dependencies(finegrind engine)
