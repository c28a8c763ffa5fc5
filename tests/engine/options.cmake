# What single guests are built with, for any processor.
set(address_sanitizer_options -fsanitize=address)
set(exceptions_options -fnon-call-exceptions)
set(executable_stack_options -Wl,-z,execstack)

# More builds of linkage.c.
set(linkages linkage_no_pie linkage_static linkage_static_pie linkage_aligned)
set(linkage_no_pie_options -fno-pie -no-pie)
set(linkage_static_options -static)
set(linkage_static_pie_options -static-pie)
set(linkage_aligned_options -Wl,-z,max-page-size=0x200000)
