# The programs that the tests of `record` run. They take none of the product's options.
enable_language(CXX)
set_directory_properties(PROPERTIES COMPILE_OPTIONS "" INCLUDE_DIRECTORIES "")
foreach(language C CXX ASM)
  string(TOUPPER "CMAKE_${language}_FLAGS_${CMAKE_BUILD_TYPE}" build_type_flags)
  set(${build_type_flags} "")
endforeach()
set(CMAKE_EXPORT_COMPILE_COMMANDS OFF)
add_compile_options(-g -Wall $<$<BOOL:${FINEGRIND_WERROR}>:-Werror>)
add_custom_target(record_programs ALL)

# Builds FOLDER/NAME from SOURCE. The other arguments are options for the compiler and linker.
function(add_program folder name source)
  set(target ${folder}_${name})
  add_executable(${target} ${source})
  target_compile_options(${target} PRIVATE ${ARGN})
  target_link_options(${target} PRIVATE ${ARGN})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${folder})
  add_dependencies(record_programs ${target})
endfunction()

# Builds every source in FOLDER under its own name, adding the options in the variable NAME_options.
function(add_programs folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c ${folder}/*.cpp ${folder}/*.S ${folder}/x86/*.c)
  foreach(source ${sources})
    get_filename_component(name ${source} NAME_WE)
    add_program(${folder} ${name} ${source} ${ARGN} ${${name}_options})
  endforeach()
endfunction()

function(add_shared_library folder name source)
  add_library(${name} SHARED ${source})
  target_compile_options(${name} PRIVATE ${ARGN})
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${folder})
  add_dependencies(record_programs ${name})
endfunction()

# Without the red zone, inline assembly may push and call.
set(guest_options -O1 -pthread -mno-red-zone -fno-stack-protector -U_FORTIFY_SOURCE)
include(options.cmake)
add_programs(guests ${guest_options})
foreach(name ${linkages})
  add_program(guests ${name} guests/linkage.c ${guest_options} ${${name}_options})
endforeach()
add_shared_library(guests plugin1 guests/parts/plugin.c -DVALUE=1)
add_shared_library(guests plugin2 guests/parts/plugin.c -DVALUE=2)
set(cold_part_options -O2)
set(misleading_stacks_options -O2)
set(tail_loops_options -O2)
add_programs(subjects ${guest_options})

find_program(MUSL_GCC musl-gcc REQUIRED)
set(linkage_musl_static_options -static)
foreach(name linkage_musl linkage_musl_static)
  add_custom_command(OUTPUT guests/${name} DEPENDS guests/linkage.c guests/guest.h
    COMMAND ${MUSL_GCC} -g -D_GNU_SOURCE ${guest_options} ${${name}_options} -o guests/${name}
            ${CMAKE_CURRENT_SOURCE_DIR}/guests/linkage.c)
  add_custom_target(guests_${name} DEPENDS guests/${name})
  add_dependencies(record_programs guests_${name})
endforeach()

add_programs(counted -nostdlib -static)
add_programs(simulated -nostdlib -static)

# Callgrind does not skip the .plt.sec that control-flow protection brings.
set(pie_options -fpie -pie -Wl,-z,lazy)
set(now_options -fpie -pie -Wl,-z,now)
set(fixed_options -fno-pie -no-pie -Wl,-z,lazy)
set(static_options -fno-pie -static)
foreach(source calls.c library.c objects.cpp)
  get_filename_component(name ${source} NAME_WE)
  foreach(level O0 O2)
    foreach(linkage pie now fixed static)
      add_program(compiled ${name}_${level}_${linkage} compiled/${source}
                  -${level} -fcf-protection=none ${${linkage}_options})
    endforeach()
  endforeach()
endforeach()

# A second installation, whose engine emits the other form of comparison.
add_executable(other_engine $<TARGET_OBJECTS:engine> other_comparison.c)
target_include_directories(other_engine PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(other_engine PRIVATE $<TARGET_PROPERTY:engine,COMPILE_OPTIONS>)
target_link_options(other_engine PRIVATE $<TARGET_PROPERTY:engine,LINK_OPTIONS>
                    LINKER:--wrap=cpuid_check_host)
target_link_libraries(other_engine PRIVATE library::Zydis)
set_target_properties(other_engine PROPERTIES OUTPUT_NAME engine
                      RUNTIME_OUTPUT_DIRECTORY other/libexec/finegrind)
add_custom_target(other_installation ALL
  COMMAND ${CMAKE_COMMAND} -E copy_if_different $<TARGET_FILE:finegrind> other/bin/finegrind)
add_dependencies(other_installation finegrind other_engine)
