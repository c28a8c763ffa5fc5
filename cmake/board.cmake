# One static program with the readers and `sample`. scripts/build-board sets the cross compiler,
# and unpacks the board's libraries.
file(GLOB_RECURSE command_sources CONFIGURE_DEPENDS src/cli/*.c)
set(board_sources ${library_sources} ${command_sources})
list(FILTER board_sources EXCLUDE REGEX
  "/src/(cli/(record|view|compat/valgrind)|launch/|recorder/|protocol/(program|qemu_command)|report/page|symbols/disassembly_x86)")

add_executable(finegrind ${board_sources})
target_compile_definitions(finegrind PRIVATE FINEGRIND_BOARD _TIME_BITS=64)
target_compile_options(finegrind PRIVATE -ffunction-sections -fdata-sections)
target_link_libraries(finegrind PRIVATE ${libraries})
target_link_options(finegrind PRIVATE -static -s LINKER:--gc-sections)
