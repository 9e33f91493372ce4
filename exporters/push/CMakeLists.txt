target_sources(exporters PRIVATE delta.c post.c pusher.c store.c target.c)
