# The programs that the tests of the `valgrind` link run. They take none of the product's options.
enable_language(CXX)
set_directory_properties(PROPERTIES COMPILE_OPTIONS "" INCLUDE_DIRECTORIES "")
set(CMAKE_EXPORT_COMPILE_COMMANDS OFF)

# Valgrind starts a static program several times sooner.
add_executable(steered programs/steered.c)
target_compile_options(steered PRIVATE -O0 -g)
target_link_options(steered PRIVATE -static -pthread)

find_package(Qt5 REQUIRED COMPONENTS Test)
add_executable(qt_benchmark programs/qt_benchmark.cpp)
set_target_properties(qt_benchmark PROPERTIES AUTOMOC ON)
target_compile_options(qt_benchmark PRIVATE -O0 -g0)
target_link_libraries(qt_benchmark PRIVATE Qt5::Test)
