import launches
from given import how

q = launches.begin()


def pairs():
    for _ in range(200):
        q.launch_pair(1000, 10)


if how == "plain":
    pairs()
else:
    q.replay(q.instantiate(q.capture(pairs)))
q.wait()
