import cuflame

for budget, error in [(0, ValueError), (float("nan"), ValueError), ("1s", ValueError), (True, TypeError)]:
    for begin in (cuflame.start, lambda budget: cuflame.profile(budget=budget).__enter__()):
        try:
            begin(budget=budget)
        except error as caught:
            assert "a budget must be" in str(caught)
        else:
            raise SystemExit(f"{budget!r} was taken")
