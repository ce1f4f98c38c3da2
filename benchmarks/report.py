"""The benchmark's table and chart."""

import math
import platform
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from harness.peers.environments import FLOOR, OURS, OURS_COMPILED, PEERS


@dataclass
class Row:
    workload: str
    backward: bool
    seconds: dict[str, float]  # Of each contestant's best variant, by label.
    differing: list[str] = field(default_factory=list)  # Peers that give another result.

    @property
    def title(self) -> str:
        return self.workload + (" + backward" if self.backward else "")

    @property
    def fastest_peer(self) -> str | None:
        labels = [peer.label for peer in PEERS if peer.label in self.seconds]
        labels = [label for label in labels if label not in self.differing]
        return min(labels, key=self.seconds.__getitem__, default=None)

    @property
    def speed_up(self) -> float:
        """NaN if no peer can do the task."""
        return self.seconds.get(self.fastest_peer or "", math.nan) / self.seconds[OURS.label]

    @property
    def over_floor(self) -> float:
        return self.seconds[OURS.label] / self.seconds[FLOOR.label]


def markdown(header: list[str], rows: list[list[str]]) -> str:
    rule = ["---"] + ["--:"] * (len(header) - 1)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, rule, *rows])


def with_tables(page: str, table: Callable[[str], str]) -> str:
    """Replaces what stands between each `<!-- NAME -->` and `<!-- end -->` by `table(NAME)`."""
    return re.sub(
        r"<!-- ([^>]+) -->\n.*?<!-- end -->",
        lambda found: f"<!-- {found[1]} -->\n{table(found[1])}\n<!-- end -->",
        page,
        flags=re.DOTALL,
    )


def milliseconds(seconds: float | None) -> str:
    return "" if seconds is None else f"{float(f'{seconds * 1e3:.3g}'):g}"


def table(rows: list[Row]) -> str:
    labels = [contestant.label for contestant in (OURS, OURS_COMPILED, *PEERS, FLOOR)]
    labels = [label for label in labels if any(label in row.seconds for row in rows)]
    return markdown(
        ["Time in ms", *labels, "Fastest peer / tf_roi", "tf_roi / floor"],
        [
            [
                row.title,
                *(milliseconds(row.seconds.get(label)) for label in labels),
                f"**{row.speed_up:.1f}**" if row.fastest_peer else "",
                f"{row.over_floor:.2f}",
            ]
            for row in rows
        ],
    )


def processor() -> str:
    """A virtual machine gives many generations one name, so this has the model's numbers too."""
    text = Path("/proc/cpuinfo").read_text()
    found = [
        re.search(rf"^{key}\s*: (.*)", text, re.M) for key in ("model name", "cpu family", "model")
    ]
    names = [match[1] for match in found if match]
    return "{} (family {}, model {})".format(*names) if len(names) == 3 else platform.machine()


def setting(versions: dict[str, str], threads: int) -> str:
    switch = Path("/sys/kernel/mm/transparent_hugepage/enabled")
    huge_pages = re.findall(r"\[(\w+)\]", switch.read_text())[0] if switch.exists() else "none"
    if re.search(r"THP_enabled:\s*0", Path("/proc/self/status").read_text()):
        huge_pages = "off"
    libraries = "; ".join(f"{label} {version}" for label, version in versions.items())
    return f"{processor()}, {threads} threads, huge pages: {huge_pages}. {libraries}."


def draw_chart(rows: list[Row], machine: str, threads: int, path: Path) -> None:
    from matplotlib.figure import Figure  # The GPU benchmark uses this module without it.

    rows = [row for row in rows if row.fastest_peer]
    workloads = list(dict.fromkeys(row.workload for row in rows))
    figure = Figure(figsize=(8, 1.3 + 0.42 * len(workloads)), layout="constrained")
    axes = figure.subplots()
    for backward, label, colour in (
        (False, "forward", "#1f6feb"),
        (True, "with backward", "#f0883e"),
    ):
        own = [row for row in rows if row.backward == backward]
        places = [workloads.index(row.workload) + (0.2 if backward else -0.2) for row in own]
        bars = axes.barh(places, [row.speed_up for row in own], 0.38, color=colour, label=label)
        texts = [f"{row.speed_up:.1f}x {row.fastest_peer}" for row in own]
        axes.bar_label(bars, texts, padding=3, fontsize=8)
    axes.axvline(1, color="#444444", linewidth=0.8)
    axes.set_yticks(range(len(workloads)), workloads)
    axes.invert_yaxis()
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.margins(x=0.22, y=0.02)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_title(f"Times as fast as the fastest peer\n{machine}, {threads} threads", fontsize=10)
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=110)
