# The parts of the report's page, which simtlab reads from beside itself.
set(PAGE_FOLDER "${CMAKE_BINARY_DIR}/share/simtlab/report")
file(GLOB PAGE_PARTS CONFIGURE_DEPENDS src/cli/report/page/*)
add_custom_command(
  OUTPUT "${PAGE_FOLDER}/page.html"
  COMMAND ${CMAKE_COMMAND} -E copy ${PAGE_PARTS} "${PAGE_FOLDER}"
  DEPENDS ${PAGE_PARTS})
add_custom_target(page DEPENDS "${PAGE_FOLDER}/page.html")
add_dependencies(cli page)

find_file(SIMTLAB_CHART_JS chart.min.js PATHS /usr/share /usr/local/share
          PATH_SUFFIXES javascript/chart.js DOC "Chart.js 3, for the report's charts")
find_file(SIMTLAB_CHART_LICENCE copyright PATHS /usr/share/doc/libjs-chart.js NO_DEFAULT_PATH
          DOC "Its licence, which each report carries")
if(NOT SIMTLAB_CHART_JS)
  message(WARNING "Reports will have no charts: install libjs-chart.js, or set SIMTLAB_CHART_JS")
endif()

function(copy_or_empty from name)
  if(from)
    configure_file("${from}" "${PAGE_FOLDER}/${name}" COPYONLY)
  else()
    file(WRITE "${PAGE_FOLDER}/${name}" "")
  endif()
endfunction()
copy_or_empty("${SIMTLAB_CHART_JS}" chart.min.js)
copy_or_empty("${SIMTLAB_CHART_LICENCE}" chart-licence.txt)
