# Every folder of C, and what it may use. Each comes after those that it uses. docs/internals.md says what they do.
include(${CMAKE_CURRENT_LIST_DIR}/folder.cmake)

# A launch and its record pass through dozens of small files, with the processor's caches just emptied by the driver.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ${optimises_across_files})

folder(base LINKS zlib Threads::Threads ${CMAKE_DL_LIBS})
folder(base/json USES base LINKS jansson)

folder(stackmerge/model USES base)
folder(stackmerge/rules WITH frameworks USES stackmerge/model)
folder(stackmerge/view USES stackmerge/rules LINKS pcre2)
folder(stackmerge/history USES stackmerge/view)
folder(stackmerge/timeline USES stackmerge/view)

set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)

folder(stackmerge/state USES stackmerge/rules)
folder(stackmerge/timeline/phases USES stackmerge/timeline stackmerge/state)
folder(stackmerge/analysis/attribution USES stackmerge/timeline/phases)
folder(stackmerge/analysis/ranks USES stackmerge/analysis/attribution)
folder(stackmerge/analysis/status USES stackmerge/analysis/ranks)
folder(stackmerge/analysis/findings USES stackmerge/analysis/status)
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

folder(server/storage USES exporters/receive stackmerge/view stackmerge/state)
folder(server/workers USES server/storage exporters/formats LINKS libevent)
folder(server/http USES server/workers exporters/push LINKS libevent)
folder(server USES server/http LINKS libevent)

folder(dwarf/protocol)
folder(dwarf USES dwarf/protocol base LINKS libdw zlib OBJECT)

folder(collector/host/discovery USES base)
folder(collector/host USES collector/host/discovery exporters/run_folder)
folder(collector/include)
folder(collector/settings USES collector/host exporters/push)

set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ${optimises_across_files})

folder(collector/stacks WITH labels native symbols USES collector/host stackmerge/rules dwarf/protocol
    LINKS libunwind_headers libiberty EXCEPT ${unused_variants})
folder(collector/stacks/julia USES collector/stacks)
folder(collector/stacks/python USES collector/stacks)
folder(collector/launch WITH budget ranges ticks USES collector/stacks EXCEPT ${unused_variants})
folder(collector/adapters USES collector/launch)
folder(collector/adapters/mpi USES collector/adapters)
folder(collector/adapters/mpi/preload USES collector/adapters/mpi OBJECT)
folder(collector/adapters/nvtx USES collector/adapters collector/stacks/python LINKS cupti_headers OBJECT)
folder(collector/adapters/pools USES collector/adapters collector/stacks/python)
folder(collector/adapters/products USES collector/adapters EXCEPT ${unused_variants})
folder(collector/adapters/torch USES collector/adapters/products collector/stacks/python EXCEPT ${unused_variants})
embed_text(collector/adapters/torch inductor_patch.py inductor_patch_source)
folder(collector/sources USES collector/launch exporters/trace)
folder(collector/sources/counters/sampler USES base)
folder(collector/sources/cupti WITH client graphs other_tool USES collector/sources LINKS cupti_headers
    EXPORTS cupti_source.h hand_over.h)
folder(collector/sources/nvml USES collector/sources)
folder(collector/sources/host USES collector/sources)
folder(collector/sources/counters USES collector/sources collector/sources/counters/sampler)
folder(collector/join WITH memory USES collector/sources/host collector/sources/counters collector/settings)
folder(collector/heartbeat USES collector/join)
folder(collector/control OBJECT USES collector/include collector/heartbeat collector/sources/cupti collector/sources/nvml
    collector/stacks/julia collector/stacks/python collector/adapters/mpi collector/adapters/pools collector/adapters/torch)

set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)

folder(python-shim/native USES collector/control exporters/receive OBJECT)

folder(cli/console USES exporters/formats)
folder(cli/inputs USES cli/console)
folder(cli/launcher USES cli/inputs collector/host/discovery exporters/push)
folder(cli USES cli/launcher collector/sources/counters/sampler exporters/trace/listing collector/stacks/python server OBJECT)
