add_library(server STATIC
    intake.c jobs.c keeper.c metrics.c moments.c old_glibc.c query.c reader.c server.c state.c tally.c
    http/access.c http/connections.c http/listener.c http/routes.c
    storage/database.c storage/excerpt.c storage/fold.c storage/gather.c storage/inbox.c storage/pieces.c
    storage/plan.c storage/retention.c storage/roll.c storage/schema.c)
target_include_directories(server PUBLIC .)
target_link_libraries(server PUBLIC exporters sqlite PRIVATE libevent)
target_link_options(server INTERFACE "LINKER:--undefined=arc4random_buf")
