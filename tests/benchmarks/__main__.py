"""`make bench`: prints Markdown tables and, with --write, puts them in docs/performance.md."""

import argparse
import statistics

from tests.benchmarks import stages
from tests.benchmarks.targets import TARGETS
from tests.docs.sections import DOCS, table, write_section

PAGE = DOCS / "performance.md"
VERDICTS = {True: "yes", False: "**no**", None: "not run"}


def stage_table(samples):
    def cell(times):
        return f"{statistics.median(times):.3f} / {max(times):.3f}"

    rows = [(stage, *(cell(samples[name][stage]) for name in stages.SCENARIOS)) for stage in stages.STAGES]
    return table(("Seconds: median / slowest", *stages.SCENARIOS), rows)


def plot(samples):
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 4), layout="constrained")
    axes = figure.subplots()
    for index, name in enumerate(stages.SCENARIOS):
        times = [samples[name][stage] for stage in stages.STAGES]
        medians = [statistics.median(each) for each in times]
        tails = [[0] * len(times), [max(each) - middle for each, middle in zip(times, medians, strict=True)]]
        axes.bar([x + 0.27 * (index - 1) for x in range(len(times))], medians, 0.27, yerr=tails, label=name)
    axes.set_xticks(range(len(stages.STAGES)), stages.STAGES, rotation=20)
    axes.set(yscale="log", ylabel="seconds (median, and a line to the slowest)")
    axes.legend(frameon=False)
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(DOCS / "stages.svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))


def main():
    every = [*TARGETS, "stages"]
    parser = argparse.ArgumentParser(prog="make bench BENCH_ARGS=")
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(every)}; by default all")
    parser.add_argument("--write", action="store_true", help="put the results in the docs")
    parser.add_argument("--full", action="store_true", help="time the stages on the whole supercluster")
    parser.add_argument("--repeats", type=int, default=5, help="of each scenario")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(every):
        parser.error(f"there is no part {unknown.pop()}")
    for part in options.parts or every:
        if part == "stages":
            samples = stages.measure({} if options.full else stages.SETTINGS, options.repeats)
            text = stage_table(samples)
            if options.write:
                plot(samples)
        else:
            rows = [(*cells, VERDICTS[met]) for *cells, met in TARGETS[part]()]
            text = table(("Work", "Measured", "Target", "Met"), rows)
        print(text, flush=True)
        if options.write:
            write_section(PAGE, part, text)


if __name__ == "__main__":
    main()
