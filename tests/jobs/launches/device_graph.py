import launches

q = launches.begin()
inner = q.instantiate(q.capture(lambda: q.launch_plain(5000)), for_device=True)
ready = q.instantiate(q.capture(lambda: q.library.launch_graph_parent(inner)))
for _ in range(20):
    assert q.replay(ready) == 0
assert q.wait() == 0
