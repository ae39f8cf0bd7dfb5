# One program has every target. With SIMTLAB_FUZZ libFuzzer drives it, and otherwise driver.c.
add_library(command_archive STATIC $<TARGET_OBJECTS:commands>) # so that it leaves out their main
add_executable(fuzzer champsim.c code.c config.c opencl.c saved.c targets.c trace.c)
set_target_properties(fuzzer PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/tests")
target_compile_options(fuzzer PRIVATE -O1 -fno-lto)
target_link_libraries(fuzzer PRIVATE command_archive traces simulator PkgConfig::LIBEDIT)

if(SIMTLAB_FUZZ)
  # Coverage of the parsers and the compiler guides it, and not that of the engine.
  target_compile_options(core PRIVATE -fsanitize=fuzzer-no-link)
  target_compile_options(traces PRIVATE -fsanitize=fuzzer-no-link)
  target_sources(fuzzer PRIVATE splice.c)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
else()
  target_sources(fuzzer PRIVATE driver.c)
endif()
