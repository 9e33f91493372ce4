# Compiles the viewer into exporters_page. Each module comes after those that it imports.
set(viewer_modules
    words.js model.js view.js folding.js state.js selection.js coverage.js activity.js tree.js seek.js layout.js
    efficiency.js rows.js task_rates.js ranks.js scene.js columns.js dom.js source.js palette.js tooltip.js
    paint.js flame.js strip.js memory.js histogram.js
    exposure.js roofline.js tasks.js table.js details.js findings.js straggler.js header.js controls.js status.js keys.js
    now.js address.js app.js live.js jobs.js main.js)
set(viewer_files ${viewer_modules} body.html style.css jobs.css embed.cmake)
list(TRANSFORM viewer_files PREPEND exporters/viewer/)
add_custom_command(OUTPUT viewer_assets.c
    COMMAND ${CMAKE_COMMAND} "-DMODULES=${viewer_modules}" -DOUTPUT=${PROJECT_BINARY_DIR}/viewer_assets.c -P embed.cmake
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/exporters/viewer DEPENDS ${viewer_files} VERBATIM)
target_sources(exporters_page PRIVATE viewer_assets.c)
