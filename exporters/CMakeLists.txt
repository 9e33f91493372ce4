add_library(exporters STATIC
    clock.c error.c files.c folded_read.c folded_write.c jansson_stdin.c json_builder.c json_fields.c
    profile_json_read.c profile_json_write.c report_json.c report_text.c run_folder.c text.c text_table.c)
target_include_directories(exporters PUBLIC .)
target_link_libraries(exporters PUBLIC stackmerge PRIVATE jansson)
