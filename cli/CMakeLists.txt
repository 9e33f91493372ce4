add_executable(cuflame_program
    child.c doctor.c export.c inputs.c main.c options.c run.c runs.c summary.c terminal.c witness.c)
set_target_properties(cuflame_program PROPERTIES OUTPUT_NAME cuflame)
target_link_libraries(cuflame_program PRIVATE discovery exporters python_layout stackmerge)
