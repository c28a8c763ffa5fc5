# Each unit/NAME.c is a cmocka program over the library.
file(GLOB unit_tests CONFIGURE_DEPENDS unit/*.c)
add_custom_target(unit_tests)
foreach(source ${unit_tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(unit_${name} ${source})
  target_link_libraries(unit_${name} PRIVATE finegrind_library cmocka)
  target_compile_definitions(unit_${name} PRIVATE TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
  add_dependencies(unit_tests unit_${name})
  add_test(NAME unit_${name} COMMAND unit_${name})
  set_tests_properties(unit_${name} PROPERTIES LABELS unit)
endforeach()
target_sources(unit_heap_tables PRIVATE ../src/collector/memory/live_blocks.c
  ../src/collector/memory/peak.c)
target_sources(unit_core_a64 PRIVATE ../src/arm/a64_operation.c ../src/arm/a64.c ../src/arm/decode.c)
target_sources(unit_core_x86 PRIVATE ../src/engine/x86/operation.c ../src/collector/x86/cycles_code.c)
target_sources(unit_rewriting PRIVATE ../src/engine/x86/form.c ../src/engine/x86/rewrite.c)

# Each test_NAME.py in a folder below is a unittest module that drives the built program.
file(GLOB program_tests CONFIGURE_DEPENDS */test_*.py)
foreach(script ${program_tests})
  get_filename_component(name ${script} NAME_WE)
  add_test(NAME ${name} COMMAND python3 ${script})
  set_tests_properties(${name} PROPERTIES LABELS program TIMEOUT 1500 ENVIRONMENT
    "FINEGRIND_BUILD=${CMAKE_BINARY_DIR};PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}:${CMAKE_CURRENT_SOURCE_DIR}/engine:${CMAKE_CURRENT_SOURCE_DIR}/qemu")
endforeach()

# These measure shares of time, which another test would disturb.
set_tests_properties(test_sample test_sample_control PROPERTIES RUN_SERIAL ON)
# These build the same program for a board.
set_tests_properties(test_arm_board test_sample_machine PROPERTIES RESOURCE_LOCK board)

if(NOT FINEGRIND_SANITIZE AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_subdirectory(engine)
  add_subdirectory(cli)
  add_subdirectory(aarch64)
endif()

# Each fuzz/NAME.c is a libFuzzer target, which scripts/fuzz builds with clang.
file(GLOB fuzz_targets CONFIGURE_DEPENDS fuzz/*.c)
foreach(source ${fuzz_targets})
  get_filename_component(name ${source} NAME_WE)
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(fuzz_${name} PRIVATE finegrind_library)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endforeach()
