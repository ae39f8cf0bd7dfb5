# OpenCL: the built-in functions that libclc leaves to us, as bitcode, and the platform that the ICD
# loader finds. Without what they need, the rest of simtlab is built and says what is missing.
option(SIMTLAB_OPENCL "Build the OpenCL platform, if what it needs is installed" ON)
find_program(SIMTLAB_CLANG NAMES clang-14 clang DOC "The clang that compiles OpenCL C")
find_path(SIMTLAB_LIBCLC nvptx64--nvidiacl.bc PATHS /usr/lib /usr/share /usr/local/share /usr/lib64
          PATH_SUFFIXES clc DOC "The folder of libclc's bitcode")
find_path(SIMTLAB_OPENCL_HEADERS CL/cl_icd.h DOC "The folder above Khronos's CL/")

# Our library and our reading of clang's output are written for this release alone.
set(clang_says "")
if(SIMTLAB_CLANG)
  execute_process(COMMAND "${SIMTLAB_CLANG}" -dumpversion OUTPUT_VARIABLE clang_says)
endif()
if(NOT clang_says MATCHES "^14\\.")
  unset(SIMTLAB_CLANG CACHE) # so that it is looked for again
endif()

set(OPENCL_FOLDER "${CMAKE_BINARY_DIR}/share/simtlab/opencl")
file(MAKE_DIRECTORY "${OPENCL_FOLDER}/vendors")
if(NOT (SIMTLAB_OPENCL AND SIMTLAB_CLANG AND SIMTLAB_LIBCLC AND SIMTLAB_OPENCL_HEADERS))
  message(STATUS "No OpenCL: it needs clang 14, libclc and the OpenCL headers, and SIMTLAB_OPENCL on")
  file(REMOVE "${OPENCL_FOLDER}/vendors/simtlab.icd")
  return()
endif()
set_source_files_properties(src/api/opencl/kernels/clang.c PROPERTIES COMPILE_DEFINITIONS HAS_OPENCL)
remember_tool(clang "${SIMTLAB_CLANG}")
remember_tool(libclc "${SIMTLAB_LIBCLC}")

set(LIBRARY "${CMAKE_SOURCE_DIR}/src/api/opencl/library")
configure_file("${LIBRARY}/prelude.cl" "${OPENCL_FOLDER}/prelude.cl" COPYONLY)
add_custom_target(opencl_library)

# The parts are compiled as one file, so that no linker is needed. They have the full header,
# since defining one overload would hide those that clang declares by itself.
function(add_opencl_library isa target)
  set(parts ${ARGN} work_items images printf missing)
  list(TRANSFORM parts REPLACE "(.+)" "${LIBRARY}/\\1.cl")
  set(includes ${parts})
  list(TRANSFORM includes PREPEND "--include=")
  add_custom_command(
    OUTPUT "${OPENCL_FOLDER}/${isa}.bc"
    COMMAND "${SIMTLAB_CLANG}" ${target} -nogpulib -cl-std=CL1.2 -O2 -fwrapv -Wall -Wextra -Wno-unused-parameter
            -Xclang -cl-ext=+cl_khr_3d_image_writes,+cl_khr_int64_base_atomics,+cl_khr_int64_extended_atomics
            -cl-no-stdinc --include=opencl-c.h
            -I "${CMAKE_SOURCE_DIR}/src" "--include=${LIBRARY}/library.cl" ${includes}
            -c -emit-llvm -x cl /dev/null -o "${OPENCL_FOLDER}/${isa}.bc"
    DEPENDS ${parts} "${LIBRARY}/library.cl" "${LIBRARY}/abi.h" VERBATIM)
  target_sources(opencl_library PRIVATE "${OPENCL_FOLDER}/${isa}.bc")
endfunction()
add_opencl_library(ptx "--target=nvptx64--nvidiacl;-march=sm_70" ptx ptx_images)
add_opencl_library(gcn1 "--target=amdgcn-mesa-mesa3d;-mcpu=tahiti" gcn plain_images)
add_opencl_library(gcn3 "--target=amdgcn-mesa-mesa3d;-mcpu=fiji" gcn plain_images)

file(GLOB PLATFORM_SOURCES CONFIGURE_DEPENDS src/api/opencl/*.c)
add_face_part(platform SIMTLAB_VERSION="${PROJECT_VERSION}" ${PLATFORM_SOURCES})
target_include_directories(platform SYSTEM BEFORE PRIVATE "${SIMTLAB_OPENCL_HEADERS}")
add_face(simtlab_opencl platform)
export_only(simtlab_opencl "" "clIcdGetPlatformIDsKHR; clGetExtensionFunctionAddress; clGetPlatformInfo;")
file(CONFIGURE OUTPUT "${OPENCL_FOLDER}/vendors/simtlab.icd" CONTENT "libsimtlab_opencl.so\n")
add_dependencies(cli simtlab_opencl opencl_library)

# The host programs of tests/cli/test_opencl.py.
find_library(SIMTLAB_OPENCL_LOADER OpenCL DOC "The ICD loader, for the tests")
function(add_opencl_program name)
  add_executable(${name} EXCLUDE_FROM_ALL ${ARGN})
  target_compile_options(${name} PRIVATE -O0)
  target_include_directories(${name} SYSTEM PRIVATE "${SIMTLAB_OPENCL_HEADERS}")
  target_link_libraries(${name} PRIVATE "${SIMTLAB_OPENCL_LOADER}" m pthread)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/tests/programs")
endfunction()
if(SIMTLAB_OPENCL_LOADER)
  file(GLOB TEST_SOURCES CONFIGURE_DEPENDS tests/opencl/*.c)
  add_opencl_program(opencl_tests ${TEST_SOURCES})
  add_opencl_program(opencl_benchmarks bench/opencl/benchmarks.c)
  target_compile_definitions(opencl_benchmarks PRIVATE KERNELS="${CMAKE_SOURCE_DIR}/bench/opencl/benchmarks.cl")
  add_opencl_program(opencl validate/opencl.c)
  add_dependencies(opencl_tests opencl_benchmarks opencl)
endif()
