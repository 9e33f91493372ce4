import launches

q = launches.begin()
ready = q.instantiate(q.capture(lambda: (q.launch_plain(10), q.add_loop(2000, 0))))
for _ in range(15):
    for _ in range(4):
        assert q.replay(ready) == 0
    assert q.wait() == 0
