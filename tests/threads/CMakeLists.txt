# All that a build with ThreadSanitizer tests.
add_executable(threads_tests main.c ../unit/threads_test.c ../unit/rig.c ../unit/racy_rig.c
                             ../unit/random_settings.c ../unit/extension_rig.c
                             ../unit/serialisable_test.c ../unit/exactly_once_test.c
                             ../unit/embed_test.c)
target_include_directories(threads_tests PRIVATE .)
target_link_libraries(threads_tests PRIVATE simulator)
add_custom_target(tests DEPENDS threads_tests)

# Newer kernels randomise more of an address than the sanitizer allows for. A container may forbid
# turning that off.
execute_process(COMMAND setarch -R true RESULT_VARIABLE refused ERROR_QUIET)
if(NOT refused)
  set(FIXED_ADDRESSES setarch -R)
endif()
add_test(NAME threads COMMAND ${FIXED_ADDRESSES} $<TARGET_FILE:threads_tests>)
# A mix of policies takes seconds here, so this tries only a few.
set_tests_properties(threads PROPERTIES ENVIRONMENT "TSAN_OPTIONS=halt_on_error=1;SIMTLAB_MIXES=1,4")
