# Every library that finegrind uses, for the native, board and portable builds. A new one needs a
# line in the list below, and its package in the [libraries] group of scripts/packages.txt.

# need_library(NAME [HEADER FILE] [BELOW FOLDER...] [LATE] [ARCHIVE] [STATIC_ONLY] [WITHOUT TEXT])
# Defines the target library::NAME, and adds it to `libraries`, which the program links.
#   BELOW        subfolders in which some distributions keep the header or the library
#   LATE         it is loaded on first use, so only its header is needed to build
#   ARCHIVE      it is linked in where there is an archive, which spares every start its loading
#   STATIC_ONLY  only the static archives of the libraries above it ask for it
#   WITHOUT      it may be missing, at the price that TEXT gives; WITHOUT_NAME is then defined
function(need_library name)
  cmake_parse_arguments(PARSE_ARGV 1 given "LATE;ARCHIVE;STATIC_ONLY" "HEADER;WITHOUT" BELOW)
  if(given_STATIC_ONLY AND NOT (FINEGRIND_BOARD OR FINEGRIND_PORTABLE))
    return()
  endif()
  if(FINEGRIND_BOARD)
    set(given_LATE OFF)
    set(CMAKE_FIND_LIBRARY_SUFFIXES .a)
  elseif(given_ARCHIVE OR (FINEGRIND_PORTABLE AND NOT given_LATE))
    set(CMAKE_FIND_LIBRARY_SUFFIXES .a .so)
  endif()

  add_library(library::${name} INTERFACE IMPORTED)
  find_library(LIBRARY_${name} ${name} PATH_SUFFIXES ${given_BELOW})
  if(given_HEADER)
    find_path(HEADERS_${name} ${given_HEADER} PATH_SUFFIXES ${given_BELOW})
  endif()
  if(given_HEADER AND NOT HEADERS_${name})
    list(APPEND missing ${given_HEADER})
  elseif(NOT LIBRARY_${name} AND given_WITHOUT)
    message(NOTICE "There is no lib${name}, so ${given_WITHOUT}.")
    target_compile_definitions(library::${name} INTERFACE WITHOUT_${name})
  elseif(NOT LIBRARY_${name})
    list(APPEND missing lib${name})
  else()
    target_include_directories(library::${name} INTERFACE ${HEADERS_${name}})
    if(NOT given_LATE)
      target_link_libraries(library::${name} INTERFACE ${LIBRARY_${name}})
    endif()
  endif()
  set(libraries ${libraries} library::${name} PARENT_SCOPE)
  set(library_files ${library_files} ${LIBRARY_${name}} PARENT_SCOPE)
  set(missing ${missing} PARENT_SCOPE)
endfunction()

# Each stands above those that it uses.
need_library(dw HEADER elfutils/libdw.h)
need_library(elf HEADER gelf.h)
need_library(iberty HEADER demangle.h BELOW libiberty)
need_library(LLVMDemangle BELOW llvm-22/lib llvm-21/lib llvm-20/lib llvm-19/lib llvm-18/lib
  WITHOUT "some templates of clang 18 and later will keep their mangled names")
need_library(capstone HEADER capstone/capstone.h LATE)
need_library(jansson HEADER jansson.h ARCHIVE)
need_library(protobuf-nanopb HEADER pb_decode.h BELOW nanopb ARCHIVE)
need_library(ncursesw HEADER curses.h ARCHIVE)
need_library(tinfo ARCHIVE)
need_library(deflate HEADER libdeflate.h ARCHIVE)
need_library(lzma HEADER lzma.h)
need_library(bz2 STATIC_ONLY)
need_library(z HEADER zlib.h)
need_library(zstd HEADER zstd.h ARCHIVE)
if(NOT FINEGRIND_BOARD)
  need_library(debuginfod HEADER elfutils/debuginfod.h LATE)
  include(${CMAKE_CURRENT_LIST_DIR}/zydis.cmake)
endif()
if(FINEGRIND_BOARD OR FINEGRIND_PORTABLE)
  add_library(elfutils_stand_ins STATIC src/stand_ins/elfutils.c)
  target_link_libraries(library::dw INTERFACE elfutils_stand_ins)
endif()
list(APPEND libraries m pthread ${CMAKE_DL_LIBS})

if(missing)
  list(JOIN missing ", " missing)
  message(FATAL_ERROR "These are missing: ${missing}. `scripts/install-packages build` installs "
    "them on Debian and Ubuntu, and names their packages on Fedora and Arch.")
endif()

# The description of a plain terminal, for machines that have none of the user's.
execute_process(COMMAND infocmp -0 -Q1 -q screen OUTPUT_VARIABLE plain_terminfo
  OUTPUT_STRIP_TRAILING_WHITESPACE)
set_property(SOURCE src/report/terminal/screen.c APPEND PROPERTY
  COMPILE_DEFINITIONS PLAIN_TERMINFO="${plain_terminfo}")
