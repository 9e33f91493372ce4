import launches

q = launches.begin()
inner = q.capture(lambda: q.launch_plain(10))  # inner


def middle():
    q.launch_other(10)  # middle
    q.add_child(inner)


child = q.capture(middle)


def outer():
    q.add_child(child)
    q.launch_plain(10)  # outer


ready = q.instantiate(q.capture(outer))
for _ in range(5):
    q.replay(ready)
q.wait()
