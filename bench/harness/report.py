"""Figures side by side, with ratios and their spread."""

import json
import statistics
import sys
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

OURS = "hearth"


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


@dataclass
class Case:
    unit: str
    samples: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))

    def ratios(self, peer: str) -> list[float]:
        """Round by round; above 1, Hearth is ahead. A peer that ran once stands for every round."""
        ours, theirs = self.samples[OURS], self.samples[peer]
        pairs = ((value, theirs[index % len(theirs)]) for index, value in enumerate(ours))
        return [a / b if self.unit.endswith("/s") else b / a for a, b in pairs]


class Report:
    def __init__(self, heading: str) -> None:
        self.heading = heading
        self.cases: dict[str, Case] = {}

    def add(self, case: str, unit: str, server: str, value: float) -> None:
        self.cases.setdefault(case, Case(unit)).samples[server].append(value)
        note(f"  {case}: {server} {value:.4g} {unit}")

    def rows(self) -> list[list[str]]:
        rows = [["case", OURS, "peer", "", "ratio (least to most)"]]
        for name, case in self.cases.items():
            shown = {server: f"{statistics.median(values):.4g} {case.unit}" for server, values in case.samples.items()}
            for peer in (server for server in shown if server != OURS):
                ratios = case.ratios(peer)
                spread = f"{statistics.median(ratios):.2f}x ({min(ratios):.2f} to {max(ratios):.2f})"
                rows.append([name, shown[OURS], peer, shown[peer], spread])
        return rows

    def finish(self, output: Path | None) -> None:
        rows = self.rows()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        print(f"\n{self.heading}\n")
        for row in rows:
            print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())
        if output:
            cases = {name: {"unit": case.unit, "samples": case.samples} for name, case in self.cases.items()}
            output.write_text(json.dumps({"heading": self.heading, "cases": cases}, indent=1) + "\n")
