# The plugin that collects an ARM program's profile inside qemu-user.
file(GLOB_RECURSE plugin_sources CONFIGURE_DEPENDS src/qemu/*.c src/arm/*.c src/collector/*.c src/sim/*.c)
add_library(qemu_plugin MODULE ${plugin_sources} src/protocol/qemu_command.c
  src/base/memory.c src/base/vector.c)
target_compile_options(qemu_plugin PRIVATE -fvisibility=hidden -fno-stack-protector
  -fcf-protection=none -mprfchw)
target_link_libraries(qemu_plugin PRIVATE pthread ${CMAKE_DL_LIBS})
set_target_properties(qemu_plugin PROPERTIES PREFIX "" OUTPUT_NAME qemu-plugin
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/libexec/finegrind)
add_dependencies(finegrind qemu_plugin)
