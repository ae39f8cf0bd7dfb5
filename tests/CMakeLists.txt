if(SIMTLAB_SANITIZE_THREADS)
  add_subdirectory(threads)
  return()
endif()

add_subdirectory(fuzz)
if(SIMTLAB_FUZZ)
  return()
endif()

pkg_check_modules(TEST_LIBRARIES IMPORTED_TARGET criterion mpfr)
if(NOT TEST_LIBRARIES_FOUND)
  message(STATUS "Criterion or MPFR is missing, so there are no tests")
  return()
endif()

file(GLOB UNIT_SOURCES CONFIGURE_DEPENDS unit/*.c)
add_executable(unit_tests ${UNIT_SOURCES})
set_target_properties(unit_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
target_compile_options(unit_tests PRIVATE -O1 -fno-lto)
target_link_libraries(unit_tests PRIVATE simulator traces PkgConfig::TEST_LIBRARIES)

# The unit tests log the opcodes that they run, and one more then looks for any that is missing.
set(LOG "${CMAKE_CURRENT_BINARY_DIR}/opcodes.log")
add_test(NAME clear_opcodes COMMAND ${CMAKE_COMMAND} -E rm -f "${LOG}")
add_test(NAME unit COMMAND unit_tests)
add_test(NAME opcodes COMMAND unit_tests --filter "opcodes/each*")
set_tests_properties(clear_opcodes PROPERTIES FIXTURES_SETUP empty_log)
set_tests_properties(unit PROPERTIES FIXTURES_REQUIRED empty_log FIXTURES_SETUP log
                     ENVIRONMENT "SIMTLAB_OPCODE_LOG=${LOG};ASAN_OPTIONS=handle_sigill=1")
set_tests_properties(opcodes PROPERTIES FIXTURES_REQUIRED log ENVIRONMENT "SIMTLAB_OPCODES_RUN=${LOG}")

# CUDA programs for the tests in cli/, built as a user would build them.
set(PROGRAMS "${CMAKE_CURRENT_BINARY_DIR}/programs")
file(MAKE_DIRECTORY "${PROGRAMS}")
if(SIMTLAB_SANITIZE)
  set(HOST_FLAGS -Xcompiler=-fsanitize=address) # its runtime has to be loaded first
endif()

# Compiling them takes minutes, so an instrumented build can relink copies of another build's.
set(SIMTLAB_PLAIN_BUILD "" CACHE PATH "A build whose test programs this one is to reuse")
if(SIMTLAB_PLAIN_BUILD)
  find_program(PATCHELF patchelf REQUIRED)
  execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=libasan.so
                  OUTPUT_VARIABLE ASAN_RUNTIME OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
file(GLOB PROGRAM_HEADERS ../bench/*.h ../studies/workloads/*.h programs/*.h
     ../include/simtlab/device/*.cuh)

file(GLOB course_INCLUDES ../examples/course/*.cu ../examples/course/*.h)
file(GLOB latency_INCLUDES ../validate/*.h)

function(add_program name source)
  get_filename_component(source "${source}" ABSOLUTE)
  set(program "${PROGRAMS}/${name}")
  set(plain "${SIMTLAB_PLAIN_BUILD}/tests/programs/${name}")
  if(SIMTLAB_PLAIN_BUILD)
    add_custom_command(
      OUTPUT "${program}"
      COMMAND "${PATCHELF}" --set-rpath "${CMAKE_BINARY_DIR}/lib/simtlab" --output "${program}" "${plain}"
      COMMAND "$<$<BOOL:${SIMTLAB_SANITIZE}>:${PATCHELF};--add-needed;${ASAN_RUNTIME};${program}>"
      COMMAND_EXPAND_LISTS
      DEPENDS "${plain}")
  else()
    add_custom_command(
      OUTPUT "${program}"
      COMMAND "$<TARGET_FILE:cli>" build -- "${SIMTLAB_CUDA}/bin/nvcc" -O2 ${HOST_FLAGS} "${source}" ${ARGN}
              -o "${program}"
      DEPENDS "${source}" ${PROGRAM_HEADERS} ${${name}_INCLUDES})
  endif()
  set(BUILT_PROGRAMS ${BUILT_PROGRAMS} "${program}" PARENT_SCOPE)
endfunction()

file(GLOB CUDA_SOURCES CONFIGURE_DEPENDS ../bench/*.cu ../studies/workloads/*.cu programs/*.cu)
list(FILTER CUDA_SOURCES EXCLUDE REGEX "/linked_")
foreach(source ${CUDA_SOURCES} "${CMAKE_SOURCE_DIR}/validate/latency.cu")
  get_filename_component(name "${source}" NAME_WE)
  # A first line such as "// nvcc: -rdc=true" gives flags.
  file(STRINGS "${source}" flags LIMIT_COUNT 1 REGEX "^// nvcc: ")
  string(REPLACE "// nvcc: " "" flags "${flags}")
  separate_arguments(flags)
  add_program(${name} "${source}" ${flags})
endforeach()
add_program(language_debug programs/language.cu -G)
add_program(linked programs/linked_main.cu "${CMAKE_CURRENT_SOURCE_DIR}/programs/linked_other.cu" -rdc=true)
add_program(saxpy_plain ../bench/saxpy.cu --no-compress --default-stream per-thread -lcudart_static)
add_program(saxpy_lz4 ../bench/saxpy.cu --compress-mode=speed -Xfatbin=-compress-all)
add_program(saxpy_cubin ../bench/saxpy.cu -gencode arch=compute_75,code=sm_75)

# The system's own, which has the Selenium of its packages.
find_program(TEST_PYTHON python3 HINTS /usr/bin REQUIRED)
file(GLOB SUITES CONFIGURE_DEPENDS cli/test_*.py)
if(SIMTLAB_SANITIZE) # these are slow, and run little code that the others do not
  list(FILTER SUITES EXCLUDE REGEX "/test_(course|divergence|docs|install|policies|report|slurm|widths).py$")
elseif(SIMTLAB_COVERAGE) # gcov's runtime exports names, and holds the paths of its counts
  list(FILTER SUITES EXCLUDE REGEX "/test_(exports|install).py$")
endif()
foreach(file ${SUITES})
  string(REGEX REPLACE ".*/test_(.*)\\.py" "\\1" suite "${file}")
  add_test(NAME ${suite} COMMAND "${TEST_PYTHON}" -B -m unittest test_${suite}
           WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}/cli")
  set_tests_properties(${suite} PROPERTIES ENVIRONMENT
    "BUILD=${CMAKE_BINARY_DIR};NVCC=${SIMTLAB_CUDA}/bin/nvcc;HOST_FLAGS=${HOST_FLAGS};COVERAGE=${SIMTLAB_COVERAGE}")
endforeach()

# The longest go first, so that no processor is idle at the end.
foreach(suite unit docs policies streams slurm programs)
  if(TEST ${suite})
    set_tests_properties(${suite} PROPERTIES COST 100)
  endif()
endforeach()

add_custom_target(tests DEPENDS cli fuzzer unit_tests ${BUILT_PROGRAMS})
add_dependencies(tests man_page)
if(TARGET opencl_tests)
  add_dependencies(tests opencl_tests)
endif()
