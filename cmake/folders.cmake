# Every folder of C, and what it may use. Each comes after those that it uses. docs/internals.md says what they do.
include(${CMAKE_CURRENT_LIST_DIR}/folder.cmake)

# A launch and its record pass through dozens of small files, with the processor's caches just emptied by the driver.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ${optimises_across_files})

folder(base LINKS zlib Threads::Threads ${CMAKE_DL_LIBS})
folder(base/json USES base LINKS jansson)

folder(stackmerge/model USES base)
folder(stackmerge/history USES stackmerge/model)
folder(stackmerge/rules USES stackmerge/model)
folder(stackmerge/view USES stackmerge/rules LINKS pcre2)
folder(stackmerge/timeline USES stackmerge/view)

set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)

folder(stackmerge/analysis/attribution USES stackmerge/timeline)
folder(stackmerge/analysis/ranks USES stackmerge/analysis/attribution)
folder(stackmerge/analysis/findings USES stackmerge/analysis/ranks)
folder(stackmerge/analysis USES stackmerge/analysis/findings)
folder(stackmerge/analysis/diff USES stackmerge/analysis)

folder(exporters/run_folder USES stackmerge/model)
folder(exporters/profile_json USES stackmerge/model base/json)
folder(exporters/report USES stackmerge/analysis/diff exporters/profile_json)
folder(exporters/page USES exporters/report stackmerge/history)
folder(exporters/trace USES exporters/report LINKS zlib)
folder(exporters/trace/listing USES exporters/trace)
folder(exporters/trace/perfetto USES exporters/trace exporters/run_folder)
folder(exporters/formats USES exporters/page exporters/trace/perfetto)
folder(exporters/push USES exporters/formats LINKS libcurl_headers)
folder(exporters/receive USES exporters/profile_json stackmerge/history)

folder(server/storage USES exporters/receive stackmerge/view)
folder(server/workers USES server/storage exporters/formats LINKS libevent)
folder(server/http USES server/workers exporters/push LINKS libevent)
folder(server USES server/http LINKS libevent)

folder(collector/host/discovery USES base)
folder(collector/host USES collector/host/discovery exporters/run_folder)
folder(collector/adapters/mpi/preload USES collector/host OBJECT)

set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ${optimises_across_files})

folder(collector/control WITH ../include ../settings ../stacks ../stacks/* ../launch ../launch/* ../sources ../sources/* ../sources/*/* ../adapters/* ../join
    USES collector/host exporters/push LINKS cupti_headers libunwind_headers libiberty OBJECT
    EXCEPT ${unused_variants})
target_include_directories(collector_control PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(collector_adapters_mpi_preload PRIVATE ${PROJECT_SOURCE_DIR})
add_library(collector_stacks_python STATIC collector/stacks/python/layout.c)
target_include_directories(collector_stacks_python PUBLIC ${PROJECT_SOURCE_DIR})

set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)

folder(python-shim/native USES collector/control exporters/receive OBJECT)

folder(cli/console USES exporters/formats)
folder(cli/inputs USES cli/console)
folder(cli/launcher USES cli/inputs collector/host/discovery)
folder(cli USES cli/launcher exporters/trace/listing collector/stacks/python server OBJECT)
