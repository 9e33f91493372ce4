# Each after those that it imports.
set(viewer_modules
    words.js model.js view.js state.js selection.js coverage.js activity.js tree.js seek.js layout.js rows.js ranks.js scene.js
    columns.js dom.js source.js palette.js tooltip.js paint.js flame.js strip.js histogram.js exposure.js
    table.js
    details.js findings.js straggler.js header.js controls.js status.js keys.js address.js app.js live.js main.js)
set(viewer_files ${viewer_modules} body.html style.css embed.cmake)
list(TRANSFORM viewer_files PREPEND viewer/)
add_custom_command(OUTPUT viewer_assets.c
    COMMAND ${CMAKE_COMMAND} "-DMODULES=${viewer_modules}" -DOUTPUT=${CMAKE_CURRENT_BINARY_DIR}/viewer_assets.c -P embed.cmake
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/viewer DEPENDS ${viewer_files} VERBATIM)

add_library(exporters STATIC
    budget.c choice.c clock.c diff_text.c encoding.c error.c estimate.c export.c files.c findings_text.c
    folded_read.c folded_write.c gzip.c histogram_text.c html.c input_text.c jansson_stdin.c
    json_builder.c json_fields.c json_stream.c json_tree.c losses.c own_thread.c page_data.c page_rows.c pprof.c
    profile_json_read.c profile_json_write.c protobuf.c query_json.c rendering.c report_gpus.c report_json.c
    report_ranks.c report_text.c
    run_folder.c speedscope.c text.c text_table.c unpacking.c viewer_assets.c
    trace/blocks.c trace/format.c trace/gaps.c trace/lanes.c trace/limit.c trace/listing_json.c trace/listing_text.c
    trace/packets.c trace/perfetto.c trace/read.c trace/records.c trace/trace.c trace/tracks.c trace/writer.c)
add_subdirectory(push)
target_include_directories(exporters PUBLIC .)
target_link_libraries(exporters PUBLIC stackmerge Threads::Threads PRIVATE jansson zlib libcurl_headers ${CMAKE_DL_LIBS})
