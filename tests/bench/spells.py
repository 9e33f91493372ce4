"""Short spells with and without recording, in one process: two processes differ by more than 1% anyway."""

import random
import statistics

from harness import BARE_CLIENT, LIBRARY, Recording

NONE, STOPPED, BARE, EXACT, BUDGET = "no profiler", "cuflame, stopped", "bare client", "cuflame", "--budget 1"
RESAMPLES = 2000
SETTLE_S = 0.03  # buffers and caches need some hundreds of launches
FIRST_SETTLE_S = 1.5  # the budget has to find the rate of launches


def interval(values, statistic=statistics.median):
    """The statistic, and the ends of its 95% interval, by the bootstrap."""
    draw = random.Random(0)
    drawn = sorted(statistic(draw.choices(values, k=len(values))) for _ in range(RESAMPLES))
    return statistic(values), drawn[RESAMPLES // 40], drawn[-RESAMPLES // 40]


def describe(figures, unit, scale=1, places=1):
    median, low, high = (f"{figure * scale:.{places}f}" for figure in figures)
    return f"{median}{unit} ({low} to {high})"


def reported_cost(summary):
    recorded_ns = sum(process["recorded_ns"] for process in summary["processes"])
    windows, standing = (summary[f"{kind}_cost_ns"] / recorded_ns for kind in ("recording", "standing"))
    return f"coverage {summary['coverage']:.2%}; it reports {windows:.2%} and a standing {standing:.2%}"


class Spells:
    def __init__(self, subject, seconds):
        self.subject, self.seconds = subject, seconds
        self.times = {case: [] for case in (NONE, STOPPED, BARE, EXACT, BUDGET)}  # seconds a step
        self.folders = {case: subject.folder / name for case, name in ((EXACT, "exact"), (BUDGET, "budget"))}

    def time(self, case):
        self.subject.pin()
        settled, _ = self.subject.ask("run", FIRST_SETTLE_S if case == BUDGET and not self.times[case] else 0)
        while settled < SETTLE_S:
            settled += self.subject.ask("run", 0)[0]
        self.times[case].append(self.subject.seconds_a_step(self.seconds))

    def time_bare_client(self):
        self.subject.ask("call", BARE_CLIENT, "bare_start")
        self.time(BARE)
        self.subject.ask("call", BARE_CLIENT, "bare_stop")

    def time_cuflame(self, case):
        self.subject.ask("set", "CUFLAME_OUTPUT", self.folders[case])
        self.subject.ask("set", "CUFLAME_BUDGET", "1" if case == BUDGET else "")
        self.subject.ask("call", LIBRARY, "cuflame_start")
        self.time(case)
        self.subject.ask("call", LIBRARY, "cuflame_stop")
        if case == EXACT:
            self.time(STOPPED)

    def take_cupti_out(self):
        """A graph survives that only if its last replay was recorded."""
        self.subject.ask("call", BARE_CLIENT, "bare_start")
        self.subject.ask("run", 0)
        self.subject.ask("call", BARE_CLIENT, "bare_stop")
        self.subject.ask("call", BARE_CLIENT, "bare_detach")

    def run(self, rounds):
        def time_without():
            self.take_cupti_out()
            self.time(NONE)

        turns = [time_without, self.time_bare_client]
        turns += [lambda: self.time_cuflame(EXACT), lambda: self.time_cuflame(BUDGET)]
        for _ in range(rounds):
            for turn in random.sample(turns, len(turns)):
                turn()
        self.summaries = {case: Recording(folder).summary for case, folder in self.folders.items()}
        for summary in self.summaries.values():
            assert summary["totals"]["kernels"], "it did not record"

    def above(self, case, other):
        """In seconds a step."""
        return interval([a - b for a, b in zip(self.times[case], self.times[other], strict=True)])

    def slowdown(self, case, other=NONE):
        """As a share of the time without a profiler."""
        rounds = zip(self.times[case], self.times[other], self.times[NONE], strict=True)
        return interval([(a - b) / none for a, b, none in rounds])
