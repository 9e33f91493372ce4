add_executable(cuflame_program
    child.c diff.c doctor.c export.c filter.c inputs.c main.c options.c outcome.c progress.c run.c run_marks.c runs.c serve.c
    summary.c terminal.c trace.c trace_inputs.c witness.c)
set_target_properties(cuflame_program PROPERTIES OUTPUT_NAME cuflame)
target_link_libraries(cuflame_program PRIVATE discovery exporters python_layout server stackmerge)
set_source_files_properties(doctor.c PROPERTIES COMPILE_DEFINITIONS USES_LIBUNWIND=${uses_libunwind})
