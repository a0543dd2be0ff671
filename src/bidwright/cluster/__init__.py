"""The same jobs on Ray, which is imported only by `connect`.

>>> with connect("local") as cluster:
...     write_predictions("models", "logs/", "scores.parquet", executor=cluster)
"""

from bidwright.cluster.connection import connect

__all__ = ["connect"]
