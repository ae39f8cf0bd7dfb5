# The command line, with an engine that counts. See ../engine.cmake.
name_counts()
add_library(counting_engine OBJECT ${ENGINE_SOURCES})
target_compile_options(counting_engine PRIVATE -fprofile-generate -g0)

add_executable(trainee $<TARGET_OBJECTS:counting_engine>)
target_link_libraries(trainee PRIVATE commands traces all_but_engine)
target_link_options(trainee PRIVATE -fprofile-generate)
# Beside bin/, so that it finds the presets.
set_target_properties(trainee PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/training")
