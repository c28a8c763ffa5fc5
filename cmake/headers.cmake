# Names every missing library at once, where the compiler would stop at the first.
set(missing_headers)
foreach(header capstone/capstone.h elfutils/debuginfod.h elfutils/libdw.h gelf.h libdeflate.h
        libiberty/demangle.h lzma.h zlib.h zstd.h Zydis/Zydis.h)
  string(MAKE_C_IDENTIFIER "FOLDER_OF_${header}" folder)
  find_path(${folder} ${header})
  if(NOT ${folder})
    list(APPEND missing_headers ${header})
  endif()
endforeach()
if(missing_headers)
  list(JOIN missing_headers ", " missing_headers)
  message(FATAL_ERROR "These headers are missing: ${missing_headers}. On Debian, run "
    "`scripts/install-packages build`; elsewhere, install the equivalents of that group in "
    "scripts/packages.txt.")
endif()
