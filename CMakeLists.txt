cmake_minimum_required(VERSION 3.20)
project(simtlab VERSION 0.1.0 DESCRIPTION "Cycle-level GPU simulator for CUDA and OpenCL programs" LANGUAGES C)

set(SIMTLAB_CUDA "" CACHE PATH "A CUDA 13 toolkit: its headers, and the nvcc that compiles .cu files")
option(SIMTLAB_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(SIMTLAB_SANITIZE_THREADS "Build the tests of host threads with ThreadSanitizer" OFF)
option(SIMTLAB_FUZZ "Build the fuzz targets with clang's libFuzzer, ASan and UBSan" OFF)
option(SIMTLAB_COVERAGE "Count the lines that run, for gcov" OFF)
option(SIMTLAB_QUICK "Compile quickly, for working on simtlab itself" OFF)
option(SIMTLAB_WERROR "Treat warnings as errors" OFF)
if(NOT EXISTS "${SIMTLAB_CUDA}/include/cuda_runtime_api.h")
  message(FATAL_ERROR "Set SIMTLAB_CUDA to a CUDA 13 toolkit, or run make, which finds one")
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/bin")
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

# Only the build folder has these links. An installed simtlab looks for its tools afresh.
function(remember_tool name path)
  file(MAKE_DIRECTORY "${CMAKE_BINARY_DIR}/libexec/simtlab")
  file(CREATE_LINK "${path}" "${CMAKE_BINARY_DIR}/libexec/simtlab/${name}" SYMBOLIC)
endfunction()
remember_tool(nvcc "${SIMTLAB_CUDA}/bin/nvcc")

# The host compiler must not fuse a multiply and an add that the simulated program kept apart.
add_compile_options(-g -Wall -Wextra -ffp-contract=off -fno-semantic-interposition)
add_compile_definitions(_GNU_SOURCE)
include_directories(include src)
if(SIMTLAB_WERROR)
  add_compile_options(-Werror)
endif()
if(SIMTLAB_SANITIZE AND SIMTLAB_SANITIZE_THREADS)
  message(FATAL_ERROR "SIMTLAB_SANITIZE and SIMTLAB_SANITIZE_THREADS need separate builds")
elseif(SIMTLAB_SANITIZE)
  # Undefined behaviour traps, and with ASAN_OPTIONS=handle_sigill=1 AddressSanitizer says where.
  # Messages for it would have to be relocated at the start of every process.
  add_compile_options(-O1 -g1 -fsanitize=address,undefined -fsanitize-undefined-trap-on-error)
  add_link_options(-fsanitize=address)
elseif(SIMTLAB_SANITIZE_THREADS)
  add_compile_options(-O1 -g1 -fsanitize=thread)
  add_link_options(-fsanitize=thread)
  add_compile_definitions(ONLY_BASELINE_HANDLERS)
elseif(SIMTLAB_FUZZ)
  # Only GCC defines the first by itself.
  add_compile_definitions(__SANITIZE_ADDRESS__ ONLY_BASELINE_HANDLERS)
  add_compile_options(-O1 -g1 -fsanitize=address,undefined -fsanitize-trap=undefined)
  add_link_options(-fsanitize=address)
elseif(SIMTLAB_COVERAGE)
  add_compile_options(-O1 -g1 --coverage)
  add_link_options(--coverage)
elseif(SIMTLAB_QUICK)
  add_compile_options(-O1)
else()
  add_compile_options(-O3)
  if(CMAKE_C_COMPILER_ID STREQUAL "GNU" AND CMAKE_C_COMPILER_VERSION VERSION_GREATER_EQUAL 10)
    set(SIMTLAB_TRAINED ON)
  endif()
endif()

find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET libelf libzstd liblz4 jansson inih)
pkg_check_modules(LIBEDIT REQUIRED IMPORTED_TARGET libedit)
pkg_check_modules(LIBARCHIVE REQUIRED IMPORTED_TARGET libarchive)
find_library(LIBIBERTY iberty REQUIRED)
find_path(XXHASH_HEADERS xxhash.h REQUIRED)

# Everything but the API faces and the command line. Each policy registers itself, so these are
# linked as objects: an archive would drop the files that nothing refers to.
file(GLOB_RECURSE SOURCES CONFIGURE_DEPENDS RELATIVE "${CMAKE_SOURCE_DIR}" src/*.c)
list(FILTER SOURCES EXCLUDE REGEX "^src/(cli|api/cudart|api/cuda|api/nvrtc|exec/gcn/lanes|exec/handlers|exec/replay|front/trace)/")
list(FILTER SOURCES EXCLUDE REGEX "^src/api/opencl/[^/]*$")
include(cmake/engine.cmake)
add_library(core OBJECT ${SOURCES})
add_library(all_but_engine INTERFACE)
add_library(simulator INTERFACE)
target_link_libraries(simulator INTERFACE engine_objects all_but_engine)
target_link_libraries(core PRIVATE PkgConfig::LIBRARIES)
target_include_directories(core SYSTEM PRIVATE "${SIMTLAB_CUDA}/include" "${CMAKE_BINARY_DIR}/generated")
target_sources(all_but_engine INTERFACE $<TARGET_OBJECTS:core>)
target_link_libraries(all_but_engine INTERFACE PkgConfig::LIBRARIES ${LIBIBERTY} m dl pthread)

file(GLOB HANDLERS CONFIGURE_DEPENDS src/exec/handlers/*.c)
# The rounding mode is set before a handler is called and none folds a constant, so they do without
# -frounding-math, which would keep fma and sqrt from being vectorised.
function(add_handlers level lanes)
  add_library(handlers_${level} OBJECT ${HANDLERS})
  target_compile_definitions(handlers_${level} PRIVATE CPU_LEVEL=${level} ROW_LANES=${lanes})
  target_compile_options(handlers_${level} PRIVATE -fno-math-errno -fno-trapping-math ${ARGN})
  if(SIMTLAB_SANITIZE OR SIMTLAB_SANITIZE_THREADS OR SIMTLAB_FUZZ)
    target_compile_options(handlers_${level} PRIVATE -Og) # far quicker to compile
  endif()
  target_sources(all_but_engine INTERFACE $<TARGET_OBJECTS:handlers_${level}>)
endfunction()
add_handlers(baseline 32)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64" AND NOT (SIMTLAB_SANITIZE_THREADS OR SIMTLAB_FUZZ))
  add_handlers(avx2 32 -mavx2 -mfma)
  add_handlers(avx512 32 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma)
endif()
list(FILTER HANDLERS EXCLUDE REGEX "/matrix.c$")
file(GLOB GCN_HANDLERS CONFIGURE_DEPENDS src/exec/gcn/lanes/*.c)
list(APPEND HANDLERS ${GCN_HANDLERS})
add_handlers(wide 64)
if(TARGET handlers_avx2)
  set(HANDLERS ${GCN_HANDLERS} src/exec/handlers/shortcut.c)
  add_handlers(wide_avx2 64 -mavx2 -mfma)
  add_handlers(wide_avx512 64 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma)
  # clang-tidy reads a file once for each command, and these add nothing
  set_target_properties(handlers_avx2 handlers_wide handlers_wide_avx2 PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endif()

# The simulator is linked twice: for programs that embed it, and for the API faces, which need its
# insides. cmake/exports.cmake says what each copy exports.
set(RUNTIME_FOLDER "${CMAKE_BINARY_DIR}/lib/simtlab")
function(add_simulator_library target folder)
  add_library(${target} SHARED)
  target_link_libraries(${target} PRIVATE simulator)
  target_link_options(${target} PRIVATE "LINKER:-Bsymbolic")
  set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${folder}")
endfunction()
add_simulator_library(simtlab "${CMAKE_BINARY_DIR}/lib")
add_simulator_library(simtlab_private "${RUNTIME_FOLDER}")

include(cmake/apis.cmake)

# Apart, so that simulated programs need not load libarchive.
file(GLOB TRACE_SOURCES CONFIGURE_DEPENDS src/front/trace/*.c src/exec/replay/*.c)
add_library(traces OBJECT ${TRACE_SOURCES})
target_link_libraries(traces PUBLIC PkgConfig::LIBARCHIVE)

file(GLOB_RECURSE COMMANDS CONFIGURE_DEPENDS src/cli/*.c)
add_library(commands OBJECT ${COMMANDS})
target_compile_definitions(commands PRIVATE SIMTLAB_VERSION="${PROJECT_VERSION}")
target_link_libraries(commands PUBLIC PkgConfig::LIBEDIT PkgConfig::LIBRARIES)
add_executable(cli)
set_target_properties(cli PROPERTIES OUTPUT_NAME simtlab)
target_link_libraries(cli PRIVATE commands traces simulator)
add_dependencies(cli simtlab cudart13 cudart12 cuda nvrtc_line_info)

file(GLOB PRESETS CONFIGURE_DEPENDS RELATIVE "${CMAKE_SOURCE_DIR}" gpus/*.ini)
foreach(preset ${PRESETS})
  configure_file("${preset}" "share/simtlab/${preset}" COPYONLY)
endforeach()

include(cmake/report.cmake)
include(cmake/opencl.cmake)

# Plug-ins and CUDA programs are compiled against these.
file(GLOB HEADERS CONFIGURE_DEPENDS RELATIVE "${CMAKE_SOURCE_DIR}" include/simtlab/*.h
     include/simtlab/device/*.cuh)
foreach(header ${HEADERS})
  configure_file("${header}" "${header}" COPYONLY)
endforeach()

include(cmake/exports.cmake)
include(cmake/install.cmake)

enable_testing()
add_subdirectory(tests EXCLUDE_FROM_ALL)
