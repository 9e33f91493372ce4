import launches

q = launches.begin()
q.replay(q.instantiate(q.capture(lambda: q.add_loop(50, 200))))
q.wait()
