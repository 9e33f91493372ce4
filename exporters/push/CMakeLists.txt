target_sources(exporters PRIVATE delta.c post.c pusher.c pyroscope.c pyroscope_tags.c store.c target.c)
