"""What workers count, and its Prometheus form. Any worker can report for all of its machine's."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate
from pathlib import Path

import msgspec
from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from bidwright.output import replacing

_LATENCIES_S = (0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1)
_COUNTERS = {
    "requests": ("Bid requests, by `bid` or the reason for none.", "exchange", "outcome"),
    "notices": ("Notices, by what became of them.", "kind", "result"),
    "bids": ("Bids sent.", "campaign"),
    "wins": ("Of those, the ones billed.", "campaign"),
    "reloads": ("Reloads of the config and models.", "result"),
    "failures": ("Failed visits to the store, and rows dropped from the bid log.", "of"),
}

Labels = tuple[str, ...]
"""A metric's name, and then its labels' values."""
Snapshot = list[tuple[Labels, float]]


class Counts:
    def __init__(self, folder: Path, worker: int) -> None:
        self._folder, self._file = folder, folder / f"{worker}.json"
        self.of: defaultdict[Labels, float] = defaultdict(float)
        self._latencies, self._total_s = [0] * (len(_LATENCIES_S) + 1), 0.0

    def answered(self, exchange: str, outcome: str, seconds: float) -> None:
        self.of["requests", exchange, outcome] += 1
        self._latencies[bisect_left(_LATENCIES_S, seconds)] += 1
        self._total_s += seconds

    def snapshot(self) -> Snapshot:
        latencies = [(("latency", str(bucket)), count) for bucket, count in enumerate(self._latencies)]
        return [*self.of.items(), *latencies, (("latency", "sum"), self._total_s)]

    def share(self, snapshot: Snapshot) -> None:
        """Blocks. A dead worker's file stays, so that no counter ever falls."""
        with replacing(self._file) as draft:
            draft.write_bytes(msgspec.json.encode(snapshot))

    def of_all_workers(self, own: Snapshot) -> Mapping[Labels, float]:
        """Blocks. The others' counts are up to a second old."""
        others = (file for file in self._folder.glob("*.json") if file != self._file)
        totals: Counter[Labels] = Counter()
        for snapshot in (own, *(msgspec.json.decode(file.read_bytes(), type=Snapshot) for file in others)):
            totals.update(dict(snapshot))
        return totals


def exposition(
    counts: Mapping[Labels, float], gauges: Iterable[tuple[str, str, Mapping[str, float]]]
) -> bytes:
    """Each gauge has a name, a description and a value for each campaign."""

    class Everything(Collector):
        def collect(self) -> Iterator[Metric]:
            for name, (description, *labels) in _COUNTERS.items():
                counter = CounterMetricFamily(f"bidwright_{name}", description, labels=labels)
                for (metric, *values), count in sorted(counts.items()):
                    if metric == name:
                        counter.add_metric(values, count)
                yield counter
            edges = [*map(str, _LATENCIES_S), "+Inf"]
            within = accumulate(counts["latency", str(bucket)] for bucket in range(len(edges)))
            buckets, total_s = list(zip(edges, within, strict=True)), counts["latency", "sum"]
            yield HistogramMetricFamily("bidwright_answer_seconds", "Time to answer.", buckets, total_s)
            for name, description, by_campaign in gauges:
                gauge = GaugeMetricFamily(f"bidwright_{name}", description, labels=["campaign"])
                for campaign, value in by_campaign.items():
                    gauge.add_metric([campaign], value)
                yield gauge

    registry = CollectorRegistry()
    registry.register(Everything())
    return generate_latest(registry)
