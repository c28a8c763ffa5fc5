# What records ARM programs on an x86-64 workstation.
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  return()
endif()

# The engine for AArch64, which runs under any qemu-user. It needs the cross compiler.
find_program(AARCH64_COMPILER aarch64-linux-gnu-gcc)
if(AARCH64_COMPILER)
  include(ExternalProject)
  set(foreign_engine ${CMAKE_BINARY_DIR}/libexec/finegrind/engine-aarch64)
  ExternalProject_Add(engine_aarch64 SOURCE_DIR ${PROJECT_SOURCE_DIR} PREFIX engine-aarch64
    CMAKE_ARGS --log-level=WARNING -DCMAKE_TOOLCHAIN_FILE=${PROJECT_SOURCE_DIR}/cmake/cross.cmake
      -DFOREIGN_TRIPLET=aarch64-linux-gnu -DFINEGRIND_ONLY_ENGINE=ON
      -DFINEGRIND_WERROR=${FINEGRIND_WERROR} -DCMAKE_C_COMPILER_LAUNCHER=${CMAKE_C_COMPILER_LAUNCHER}
    BUILD_ALWAYS ON
    INSTALL_COMMAND ${CMAKE_COMMAND} -E copy_if_different libexec/finegrind/engine ${foreign_engine})
  install(PROGRAMS ${foreign_engine} DESTINATION libexec/finegrind)
endif()

# The plugin that collects an ARM program's profile inside qemu-user.
file(GLOB_RECURSE plugin_sources CONFIGURE_DEPENDS src/qemu/*.c src/arm/*.c src/collector/*.c src/sim/*.c)
list(FILTER plugin_sources EXCLUDE REGEX /src/collector/aarch64/)
add_library(qemu_plugin MODULE ${plugin_sources} src/protocol/qemu_command.c
  src/protocol/layout.c src/protocol/segment.c src/base/memory.c src/base/vector.c)
target_compile_options(qemu_plugin PRIVATE -fvisibility=hidden -fno-stack-protector
  -fcf-protection=none -mprfchw)
target_link_libraries(qemu_plugin PRIVATE pthread ${CMAKE_DL_LIBS})
set_target_properties(qemu_plugin PROPERTIES PREFIX "" OUTPUT_NAME qemu-plugin
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/libexec/finegrind)
add_dependencies(finegrind qemu_plugin)
install(TARGETS qemu_plugin DESTINATION libexec/finegrind)
