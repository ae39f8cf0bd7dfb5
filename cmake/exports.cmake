# libsimtlab exports what include/simtlab/ declares, under the interface's version. The API faces
# share one device, so libsimtlab_private also exports what they import, and no more.
file(STRINGS include/simtlab/interface.h line REGEX "define SIMTLAB_INTERFACE_VERSION")
string(REGEX MATCH "[0-9]+" INTERFACE_VERSION "${line}")
set_target_properties(simtlab PROPERTIES SOVERSION ${INTERFACE_VERSION})
# If a simulated program also embeds simtlab, it gets one copy of it, for its plug-ins to join.
set(PUBLIC_ALIAS "${RUNTIME_FOLDER}/libsimtlab.so.${INTERFACE_VERSION}")
file(CREATE_LINK libsimtlab_private.so "${PUBLIC_ALIAS}" SYMBOLIC)

get_property(FACE_PARTS GLOBAL PROPERTY FACE_PARTS)
list(TRANSFORM FACE_PARTS REPLACE "(.+)" "$<TARGET_OBJECTS:\\1>" OUTPUT_VARIABLE FACE_OBJECTS)
add_custom_command(
  OUTPUT "${GENERATED}/simtlab.map" "${GENERATED}/private.map" "${GENERATED}/plugins.list" "${GENERATED}/cuda.map"
  COMMAND "${CMAKE_SOURCE_DIR}/cmake/write-exports" "${GENERATED}" SIMTLAB_${INTERFACE_VERSION} ${FACE_OBJECTS}
  DEPENDS cmake/write-exports src/api/cuda/for_runtime.h ${HEADERS} ${FACE_PARTS} ${FACE_OBJECTS}
  COMMENT "Listing what the libraries export" COMMAND_EXPAND_LISTS VERBATIM)
add_custom_target(exports DEPENDS "${GENERATED}/simtlab.map")

function(link_with_list target option file)
  target_link_options(${target} PRIVATE "LINKER:${option}=${GENERATED}/${file}")
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS "${GENERATED}/${file}")
  add_dependencies(${target} exports)
endfunction()
link_with_list(simtlab --version-script simtlab.map)
link_with_list(simtlab_private --version-script private.map)
link_with_list(cuda --version-script cuda.map)
link_with_list(cli --dynamic-list plugins.list)
