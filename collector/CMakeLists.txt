add_library(discovery STATIC discovery/discovery.c discovery/injection.c)
target_include_directories(discovery PUBLIC discovery)
target_compile_definitions(discovery PRIVATE INSTALL_LIBDIR="{lib,${CMAKE_INSTALL_LIBDIR}}")
target_link_libraries(discovery PUBLIC exporters ${CMAKE_DL_LIBS})

# `cuflame doctor` asks it which Pythons can be read.
add_library(python_layout STATIC stacks/python/layout.c)
target_include_directories(python_layout INTERFACE stacks/python)

add_library(collector STATIC
    arrangement.c call_clock.c collector_thread.c command.c copy_calls.c correlation.c events.c gpus.c join.c launch.c
    marked.c marking.c memory.c moment.c placement.c recorder.c recording.c rounds.c save.c settings.c silence.c steady_clock.c
    streams.c thread.c ticks/${CUFLAME_PROCESSOR}.c warn.c
    backward/callers.c backward/hook.c
    budget/classes.c budget/meter.c budget/picks.c budget/plan.c budget/replays.c
    cupti/api.c cupti/body_buffer.c cupti/buffers.c cupti/calls.c cupti/device_launch.c cupti/driver_files.c
    cupti/graph_events.c cupti/guest.c cupti/kinds.c cupti/markers.c cupti/migration.c cupti/operation.c
    cupti/quarantine.c cupti/records.c cupti/shadow_buffers.c cupti/subscription.c cupti/takeover.c
    cupti/unsubscribe.c
    graphs/execs.c graphs/nodes.c graphs/recorded_work.c
    loaded/method_rows.c loaded/objects.c loaded/redirect.c
    nvtx/names.c nvtx/open_ranges.c nvtx/ranges.c
    stacks/capture.c stacks/catalog.c stacks/label_fit.c stacks/label_sets.c stacks/native.c stacks/slow_path.c
    stacks/frame_rules.c stacks/thread_labels.c stacks/unwind_${CUFLAME_UNWINDER}.c
    stacks/python/context.c stacks/python/frames.c stacks/python/gate.c stacks/python/line_table.c
    stacks/python/task.c
    symbols/demangle.c symbols/elf_index.c symbols/modules.c symbols/naming.c
    trace/counters.c trace/nvml.c trace/sampler.c trace/tracer.c)
target_include_directories(collector PUBLIC . include)
target_link_libraries(collector PUBLIC discovery exporters python_layout cupti_headers Threads::Threads
    PRIVATE libunwind_headers libiberty)

add_library(cuflame SHARED hand_over.c lifecycle.c mpi_calls.c spare_stack.c sudden_end.c
    binding/pages.c binding/profiles.c binding/recordings.c nvtx/injection.c)
target_link_libraries(cuflame PRIVATE collector)
# nodelete: our thread, exit handler and CUPTI's callbacks outlive any dlclose.
target_link_options(cuflame PRIVATE -static-libgcc
    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map,-z,defs,-z,nodelete,-z,now")
set_target_properties(cuflame PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

add_subdirectory(mpi)

# A launch passes through a dozen small files, with the processor's caches just emptied by the driver, and
# a record through as many of stackmerge's.
include(CheckIPOSupported)
check_ipo_supported(RESULT can_optimise_across_files LANGUAGES C)
if(can_optimise_across_files AND NOT CUFLAME_SANITIZE AND NOT CUFLAME_SANITIZE_THREADS)
    set_target_properties(stackmerge collector cuflame PROPERTIES INTERPROCEDURAL_OPTIMIZATION ON)
endif()
