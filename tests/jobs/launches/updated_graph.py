import launches

q = launches.begin()
old = q.capture(lambda: q.launch_plain(20_000))  # old
new = q.capture(lambda: q.launch_other(20_000))  # new
ready = q.instantiate(old)
for _ in range(5):
    q.replay(ready)
    assert q.update(ready, new) == 0
    q.replay(ready)
    q.replay(ready)
    assert q.update(ready, old) == 0
q.wait()
