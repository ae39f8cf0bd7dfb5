# Our libcuda and libcudart. They have a folder of their own, so that they hide NVIDIA's only when
# asked to.
set(GENERATED "${CMAKE_BINARY_DIR}/generated")
file(MAKE_DIRECTORY "${RUNTIME_FOLDER}")

# Each match in some of the toolkit's headers, rewritten. \1 in `replacement` is the pattern's group.
function(find_in_headers result pattern replacement)
  set(all "")
  foreach(header ${ARGN})
    if(EXISTS "${SIMTLAB_CUDA}/include/${header}")
      file(STRINGS "${SIMTLAB_CUDA}/include/${header}" lines REGEX "${pattern}")
      string(REGEX MATCHALL "${pattern}" matches "${lines}")
      list(APPEND all ${matches})
    endif()
  endforeach()
  list(TRANSFORM all REPLACE "${pattern}" "${replacement}")
  list(REMOVE_DUPLICATES all)
  set(${result} "${all}" PARENT_SCOPE)
endfunction()

function(write_list file macro)
  set(items ${ARGN})
  list(REMOVE_DUPLICATES items)
  list(TRANSFORM items REPLACE "(.+)" "${macro}(\\1)")
  list(JOIN items "\n" text)
  file(CONFIGURE OUTPUT "${GENERATED}/${file}" CONTENT "${text}\n")
endfunction()

function(add_face_part target definitions)
  add_library(${target} OBJECT ${ARGN})
  target_compile_definitions(${target} PRIVATE ${definitions})
  target_include_directories(${target} SYSTEM PRIVATE "${SIMTLAB_CUDA}/include" "${GENERATED}")
  target_compile_options(${target} PRIVATE -O1 -Wno-deprecated-declarations)
  set_property(GLOBAL APPEND PROPERTY FACE_PARTS ${target})
endfunction()

# A library of those parts.
function(add_face target)
  add_library(${target} SHARED)
  target_link_libraries(${target} PRIVATE ${ARGN} simtlab_private)
  target_link_options(${target} PRIVATE "LINKER:--no-undefined" "LINKER:-Bsymbolic")
  set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${RUNTIME_FOLDER}"
                        INSTALL_RPATH "$ORIGIN/../simtlab" BUILD_WITH_INSTALL_RPATH ON)
endfunction()

function(export_only target version names)
  file(CONFIGURE OUTPUT "${GENERATED}/${target}.map" CONTENT "${version} { global: ${names} local: *; };\n")
  target_link_options(${target} PRIVATE "LINKER:--version-script=${GENERATED}/${target}.map")
endfunction()

find_in_headers(codes "  (cuda(Success|Error[A-Za-z0-9]+)) += +[0-9]" "\\1" driver_types.h)
write_list(cuda_errors.def ERROR_CODE ${codes})
find_in_headers(codes "  (CUDA_(SUCCESS|ERROR_[A-Z0-9_]+)) += +[0-9]" "\\1" cuda.h)
write_list(cuda_results.def ERROR_CODE ${codes})

# The driver. A name with no suffix may be a call's older signature, which is not implemented unless
# it is listed here as being the same as the newer one.
set(DRIVER_HEADERS cuda.h cudaProfiler.h cudaGL.h cudaEGL.h cudaVDPAU.h)
find_in_headers(declared "CUDAAPI (cu[A-Za-z0-9_]+) *\\(" "\\1" ${DRIVER_HEADERS})
find_in_headers(renamed "[ (](cu[A-Za-z0-9]+_v[0-9])" "\\1" ${DRIVER_HEADERS})
write_list(cuda_calls.def FUNCTION ${declared} ${renamed} cuCtxCreate_v2 cuCtxCreate_v3)
find_in_headers(versions "PFN_(cu[A-Za-z0-9]+)_v([0-9]+)\\)" "\\1, \\2" cudaTypedefs.h cudaProfilerTypedefs.h)
write_list(cuda_versions.def VERSION ${versions})
set(aliases "")
foreach(name cuCtxDestroy cuCtxPushCurrent cuCtxPopCurrent cuStreamDestroy cuEventDestroy
             cuEventElapsedTime cuDeviceGetUuid cuDevicePrimaryCtxRelease cuDevicePrimaryCtxReset
             cuDevicePrimaryCtxSetFlags)
  string(APPEND aliases "${name} = ${name}_v2;\n")
endforeach()
# The driver's calls for a per-thread default stream use the legacy one, which orders more.
find_in_headers(per_thread "__CUDA_API_PT(DS|SZ)\\((cu[A-Za-z0-9_]+)\\)" "\\2 \\1" cuda.h)
foreach(entry ${per_thread})
  string(REGEX MATCH "(.+) (.+)" entry "${entry}")
  string(TOLOWER "${CMAKE_MATCH_2}" suffix)
  string(APPEND aliases "${CMAKE_MATCH_1}_pt${suffix} = ${CMAKE_MATCH_1};\n")
endforeach()
file(CONFIGURE OUTPUT "${GENERATED}/aliases.ld" CONTENT "${aliases}")

file(GLOB DRIVER_SOURCES CONFIGURE_DEPENDS src/api/cuda/*.c)
add_face_part(driver "" ${DRIVER_SOURCES})
add_face(cuda driver)
target_link_libraries(cuda PRIVATE dl "${GENERATED}/aliases.ld")
set_target_properties(cuda PROPERTIES SOVERSION 1)

# The runtime, for CUDA 13 and for CUDA 12.
set(RUNTIME_HEADERS cuda_runtime_api.h cuda_profiler_api.h cuda_gl_interop.h cuda_egl_interop.h
                    cuda_vdpau_interop.h)
find_in_headers(declared "CUDARTAPI (cuda[A-Za-z0-9]+) *\\(" "\\1" ${RUNTIME_HEADERS})
find_in_headers(in_stream "__CUDART_API_PTSZ\\((cuda[A-Za-z0-9]+)\\)" "\\1_ptsz" cuda_runtime_api.h)
find_in_headers(in_default "__CUDART_API_PTDS\\((cuda[A-Za-z0-9]+)\\)" "\\1_ptds" cuda_runtime_api.h)
set(only_in_12 cudaLaunchCooperativeKernelMultiDevice cudaSetDoubleForDevice cudaSetDoubleForHost
               cudaSignalExternalSemaphoresAsync_v2 cudaSignalExternalSemaphoresAsync_v2_ptsz
               cudaWaitExternalSemaphoresAsync_v2 cudaWaitExternalSemaphoresAsync_v2_ptsz)
write_list(cuda_functions.def FUNCTION ${declared} ${in_stream} ${in_default} ${only_in_12}
           __cudaRegisterHostVar __cudaRegisterUnifiedTable)

file(GLOB ONCE CONFIGURE_DEPENDS src/api/cudart/*.c)
file(GLOB CALLS CONFIGURE_DEPENDS src/api/cudart/calls/*.c)
set(VERSIONED "${CMAKE_SOURCE_DIR}/src/api/cudart/calls/versions.c")
list(REMOVE_ITEM CALLS "${VERSIONED}")
add_face_part(runtime "" ${ONCE} ${CALLS})
add_face_part(runtime_per_thread CUDA_API_PER_THREAD_DEFAULT_STREAM ${CALLS})
foreach(major 13 12)
  add_face_part(runtime${major} RUNTIME_MAJOR=${major} "${VERSIONED}")
  add_face_part(runtime${major}_per_thread "RUNTIME_MAJOR=${major};CUDA_API_PER_THREAD_DEFAULT_STREAM" "${VERSIONED}")
  add_face(cudart${major} runtime runtime${major} runtime_per_thread runtime${major}_per_thread)
  target_link_libraries(cudart${major} PRIVATE cuda)
  # A call that takes no stream has one name, so its second copy is dropped.
  target_link_options(cudart${major} PRIVATE "LINKER:--allow-multiple-definition")
  set_target_properties(cudart${major} PROPERTIES OUTPUT_NAME cudart SUFFIX ".so.${major}")
  export_only(cudart${major} libcudart.so.${major} "cuda*; __cuda*;")
endforeach()

# With one of these folders first on the path, even -lcudart_static finds the shared runtime. They
# are beside the libraries' own, so that the linker finds what those need in turn.
foreach(major 13 12)
  set(folder "${RUNTIME_FOLDER}-cuda${major}")
  file(MAKE_DIRECTORY "${folder}")
  foreach(name libcudart.so libcudart_static.so)
    file(CREATE_LINK ../simtlab/libcudart.so.${major} "${folder}/${name}" SYMBOLIC)
  endforeach()
  foreach(name libcuda.so libcuda.so.1)
    file(CREATE_LINK ../simtlab/libcuda.so.1 "${folder}/${name}" SYMBOLIC)
  endforeach()
endforeach()

add_library(nvrtc_line_info SHARED src/api/nvrtc/line_info.c)
target_link_libraries(nvrtc_line_info PRIVATE dl)
set_target_properties(nvrtc_line_info PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${RUNTIME_FOLDER}")
