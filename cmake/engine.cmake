# The engine is the code that runs for each simulated instruction. With GCC, a full build compiles it
# twice: first to count its branches and calls on a small kernel, and then to be fast on those.
# It is optimised as a whole, once, into an object that the library and the programs share.
set(ENGINE_FOLDERS "^src/(core|exec|gpu|memory|policy)/")
set(ENGINE_SOURCES ${SOURCES})
list(FILTER ENGINE_SOURCES INCLUDE REGEX "${ENGINE_FOLDERS}")
list(FILTER SOURCES EXCLUDE REGEX "${ENGINE_FOLDERS}")
list(TRANSFORM ENGINE_SOURCES PREPEND "${CMAKE_SOURCE_DIR}/")

# Without it, counting lanes is a call. Every x86-64 CPU since 2008 has it.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64")
  add_compile_options(-mpopcnt)
endif()

add_library(engine OBJECT ${ENGINE_SOURCES})
add_library(engine_objects INTERFACE)
if(NOT SIMTLAB_TRAINED)
  target_sources(engine_objects INTERFACE $<TARGET_OBJECTS:engine>)
  return()
endif()

# GCC matches a file's counts by the name that it would give its dumps.
set(COUNTS "${CMAKE_BINARY_DIR}/training/counts")
function(name_counts)
  foreach(source ${ENGINE_SOURCES})
    file(RELATIVE_PATH name "${CMAKE_SOURCE_DIR}/src" "${source}")
    set_source_files_properties("${source}" PROPERTIES COMPILE_OPTIONS "-dumpbase;${COUNTS}/${name}")
  endforeach()
endfunction()
name_counts()

# A folder of its own, where the sources do not depend on the counts.
add_subdirectory(cmake/training)

add_custom_command(
  OUTPUT "${COUNTS}/complete"
  COMMAND ${CMAKE_COMMAND} -E rm -rf "${COUNTS}"
  COMMAND "${CMAKE_SOURCE_DIR}/cmake/training/run" $<TARGET_FILE:trainee>
  COMMAND ${CMAKE_COMMAND} -E touch "${COUNTS}/complete"
  DEPENDS $<TARGET_OBJECTS:counting_engine> cmake/training/run cmake/training/kernel.ptx
  COMMENT "Counting what the engine does")
set_source_files_properties(${ENGINE_SOURCES} PROPERTIES OBJECT_DEPENDS "${COUNTS}/complete")

# What the kernel never reaches is optimised as usual.
set(TRAINED_FLAGS -flto=auto -fprofile-use -fprofile-partial-training -Wno-missing-profile)
target_compile_options(engine PRIVATE ${TRAINED_FLAGS})
add_executable(whole_engine $<TARGET_OBJECTS:engine>)
set_target_properties(whole_engine PROPERTIES SUFFIX .o RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}")
target_link_options(whole_engine PRIVATE ${TRAINED_FLAGS} -r -flinker-output=nolto-rel)
target_link_libraries(engine_objects INTERFACE "${CMAKE_BINARY_DIR}/whole_engine.o")
add_dependencies(engine_objects whole_engine)
