import warnings

import gpu

import cuflame

gpu.attach()
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    with cuflame.profile(timeout=0.1) as p:
        gpu.spin(3000)
(warning,) = caught
assert "still running" in str(warning.message) and warning.filename == __file__
totals = p.summary().totals
assert totals.kernels + totals.dropped == 1, totals
