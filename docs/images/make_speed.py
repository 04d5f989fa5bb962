"""Regenerate speed.png from the table of peers in performance.md."""

from pathlib import Path

from matplotlib.figure import Figure

IMAGE_DIRECTORY = Path(__file__).parent
BLUE, ORANGE = "#2f6db3", "#c4510a"

section = (
    (IMAGE_DIRECTORY.parent / "performance.md")
    .read_text("utf-8")
    .split("## Comparison with peers")[1]
)
lines = [line for line in section.split("\n## ")[0].splitlines() if line.startswith("| ")]
rows = [line.replace("`", "").strip("| ").split(" | ") for line in lines[1:]]

figure = Figure((10, 9.5), layout="constrained")
axes = figure.subplots()
for row_index, (_, _, _, ratio, target) in enumerate(rows):
    ratio_bounds = [
        float(bound.replace(",", "")) for bound in ratio.strip("*").split("\N{EN DASH}")
    ]
    axes.plot(
        ratio_bounds,
        [row_index] * len(ratio_bounds),
        "o-",
        color=ORANGE if "*" in ratio else BLUE,
        lw=3,
        ms=5,
    )
    axes.plot(float(target), row_index, "k|", ms=11)
    axes.text(
        max(*ratio_bounds, float(target)) * 1.15, row_index, ratio.strip("*"), va="center", size=9
    )
axes.plot([], "o-", color=BLUE, lw=3, ms=5, label="Meets its target")
axes.plot([], "o-", color=ORANGE, lw=3, ms=5, label="Misses it on some input")
axes.plot([], "k|", ms=11, label="Target")
axes.legend(loc="upper right", frameon=False)
axes.axvline(1, color="gray", lw=1, zorder=0)
axes.set(xscale="log", xlim=(0.4, 30_000), ylim=(len(rows) - 0.4, -0.6))
axes.set_xticks([1, 10, 100, 1000], ["1", "10", "100", "1,000"])
axes.set_xlabel("Times as fast as the peer, from the worst input to the best")
axes.set_yticks(
    range(len(rows)), [f"{benchmark_name}  vs  {peer}" for benchmark_name, peer, *_ in rows], size=9
)
axes.tick_params(left=False)
axes.grid(color="#ececec")
axes.spines[["top", "right", "left"]].set_visible(False)
figure.savefig(IMAGE_DIRECTORY / "speed.png", dpi=130)
