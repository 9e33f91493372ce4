add_library(exporters STATIC
    choice.c clock.c error.c export.c files.c folded_read.c folded_write.c gzip.c jansson_stdin.c json_builder.c
    json_fields.c json_stream.c json_tree.c own_thread.c profile_json_read.c profile_json_write.c query_json.c rendering.c
    report_json.c report_text.c run_folder.c text.c text_table.c
    push/post.c push/pusher.c push/store.c push/target.c)
target_include_directories(exporters PUBLIC .)
target_link_libraries(exporters PUBLIC stackmerge Threads::Threads PRIVATE jansson zlib libcurl_headers ${CMAKE_DL_LIBS})
