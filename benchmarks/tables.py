"""Rewrites the docs' tables and chart from one stored run: `python -m benchmarks.tables`."""

import fnmatch

from benchmarks import figures, operators, report
from benchmarks.report import Row
from harness.build import ROOT
from harness.peers.environments import FLOOR, OURS

PAGES = [ROOT / "README.md", ROOT / "docs" / "benchmarks.md"]
_PROCESSOR, _THREADS = "AMD EPYC (family 25, model 1)", 2
RUN = figures.path_for(_PROCESSOR, "avx2", _THREADS)

# The README's ranges. A row belongs to the first group that has a pattern for it.
_GROUPS = {
    "Deformable attention": "attend_*",
    "Grid sampling": "sample_*",
    "Deformable convolution": "deform_*",
    "Assignment": "*assign_*",
    "Task-aligned matching, against the dense formula": "tasks_*",
    "Rotated boxes": "*rotated_*",
    "Suppression": "*nms_*",
    "IoU, box coding, matching and its sampling": "iou_* decode_* encode_ssd *match_* draw_*",
    "RoIAlign's max modes": "corner_*max",
    "RoIAlign's mean": "align_* garden_* corner_*",
    "RoIPool, volumes and position-sensitive bins": "pool_* volume_* sensitive_*",
    "Max pooling": "maxpool_*",
    "Unpooling": "unpool_*",
    "Pasting and encoding masks": "paste_* encode_photo",
    "mAP": "score_*",
}


def matching(rows: list[Row], patterns: str) -> list[Row]:
    """In the order of the patterns."""
    found = (x for p in patterns.split() for x in rows if fnmatch.fnmatch(x.workload, p))
    return list({row.title: row for row in found}.values())


def _fastest_peer(rows: list[Row]) -> str:
    def cells(row: Row) -> list[str]:
        peer, times = row.fastest_peer, {k: report.milliseconds(x) for k, x in row.seconds.items()}
        return [
            row.title,
            times[OURS.label],
            f"{times[peer]} ({peer})" if peer else "",
            times[FLOOR.label],
            f"**{row.speed_up:.1f}**" if peer else "",
        ]

    header = ["Time in ms", OURS.label, "Fastest peer", FLOOR.label, "Fastest peer / tf_roi"]
    return report.markdown(header, list(map(cells, rows)))


def _range(rows: list[Row]) -> str:
    """A figure below 1 is bold."""
    ratios = sorted(row.speed_up for row in rows if row.fastest_peer)
    texts = (f"{x:.1f}" if x < 10 else f"{x:.0f}" for x in ratios[:1] + ratios[-1:])
    return " to ".join(f"**{x}**" if float(x) < 1 else x for x in dict.fromkeys(texts))


def ranges(rows: list[Row]) -> str:
    lines = []
    for name, patterns in _GROUPS.items():
        own = matching(rows, patterns)
        rows = [row for row in rows if row not in own]
        lines.append([name, *(_range([x for x in own if x.backward == y]) for y in (False, True))])
    header = ["Times as fast as the fastest peer", "Forward", "With the backward pass"]
    return report.markdown(header, lines)


def rewritten(page: str) -> str:
    """A table's name is its kind, a colon, and the patterns of its rows."""
    rows = list(figures.load(RUN).values())
    kinds = {"every peer": report.table, "fastest peer": _fastest_peer, "ranges": ranges}

    def table(name: str) -> str:
        kind, patterns = name.split(":")
        return kinds[kind](matching(rows, patterns))

    return report.with_tables(page, table)


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(rewritten(path.read_text()))
    charted = [row for row in figures.load(RUN).values() if row.workload in operators.NAMES]
    report.draw_chart(charted, _PROCESSOR, _THREADS, ROOT / "docs" / "benchmark.png")
