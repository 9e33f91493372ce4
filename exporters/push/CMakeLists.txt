target_sources(exporters PRIVATE delta.c post.c pusher.c pyroscope.c store.c target.c)
