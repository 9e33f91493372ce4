import gpu

import cuflame

gpu.attach()
with cuflame.profile() as p:
    for number in [*range(20000), 5]:
        with cuflame.label(request=number):
            gpu.spin(0)
summary = p.summary()
assert summary.totals.kernels == sum(p.stacks(metric="count").values()) == 20001
assert len(p.stacks(metric="count")) == 1 and summary.totals.other == 0
labelled = 20001 - summary.losses["unlabelled"]
assert 5000 < labelled < 20000, labelled
assert [p.select(request=n).summary().totals.kernels for n in (5, labelled - 2, labelled - 1)] == [2, 1, 0]
