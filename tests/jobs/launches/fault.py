import launches

q = launches.begin()
for _ in range(500):
    q.launch_plain(100)
q.launch_failing()
assert q.wait() < 0
