"""The exact optimum over shortlists: successive shortest paths on a graph whose nodes are the campaigns.

Every user always sits at a campaign that is best for them at the current prices. The edge from j to k costs
the least value that one of j's users would lose by moving to k. Each step finds the cheapest chain of moves
from a campaign over its quota to one under it, and raises prices until those moves lose no surplus.
"""

import heapq
from typing import NamedTuple

import numpy as np

from bidwright.arrays import Flags, Floats, Integers
from bidwright.assignment.normalisation import STEPS
from bidwright.assignment.shortlists import Box, Numbers, Shortlists
from bidwright.compiled import inlined, kernel

_PLENTY = 1 << 40
_FAR = 1 << 50
_NODE_BITS = 11

_Heaps = list[list[tuple[int, np.int32, np.int32]]]
"""For each edge, its possible moves as (loss, the entry that is left, the entry that is taken)."""


class Solution(NamedTuple):
    prices: Floats
    flows: Integers
    """How many users take each entry of the shortlists."""
    meets_quotas: bool
    """False if a limit held some price back."""
    confined: Flags
    """The campaigns whose prices the outer box held back."""


class _Graph(NamedTuple):
    costs: Integers
    heap_numbers: Numbers


def solve(lists: Shortlists, quotas: Integers, inner: Box, outer: Box) -> Solution:
    """Minimise the dual over lists that were drawn up for the inner box. The boxes have the same centres.

    Prices stay in the outer box. Those of two campaigns that share a list also part by no more than the inner
    box allows. So a chain of alike campaigns can drift far, a little at each link.

    Limits are kept by stand-in users, who wait at one node and move to another when the difference in price
    reaches the limit. For the outer box the other node is a hub of price 0.
    """
    hub, due = len(quotas), np.isfinite(inner.centres)
    prices, excess = _in_steps(np.append(np.where(due, inner.centres, 0), 0)), np.append(-quotas, 0)
    flows, rivals = _seat(lists, prices, excess)
    limits = np.zeros((hub + 1, hub + 1))
    limits[hub, :hub] = limits[:hub, hub] = outer.widths * due
    if (inner.widths < outer.widths).any():
        limits[:hub, :hub] = (inner.widths + inner.widths[:, None]) * (rivals | rivals.T)
        np.fill_diagonal(limits, 0)
    homes, others = np.nonzero(limits)

    real = len(flows)
    values = np.column_stack([prices[homes] + _in_steps(limits[homes, others]), prices[others]])
    with_stand_ins = Shortlists(
        np.append(lists.starts, real + np.arange(2, values.size + 1, 2)),
        np.append(lists.campaigns, np.column_stack([homes, others]).astype(np.int16)),
        np.append(lists.values, values),
        np.append(lists.sizes, np.full(len(homes), _PLENTY)),
    )
    flows = np.append(flows, np.tile([_PLENTY, 0], len(homes)))
    _balance(with_stand_ins, prices, excess, flows)

    moved = np.zeros(limits.shape, np.bool_)
    moved[homes, others] = flows[real + 1 :: 2]
    solved = np.where(due, (prices[:hub] - prices[hub]) / STEPS, np.inf)
    return Solution(solved, flows[:real], not moved.any(), moved[hub, :hub] | moved[:hub, hub])


def _in_steps(amounts: Floats) -> Integers:
    return np.rint(amounts * STEPS).astype(np.int64)


@kernel
def _seat(lists: Shortlists, prices: Integers, excess: Integers) -> tuple[Integers, Flags]:
    """Put each group at its best campaign; among equals, at the one with most room.

    Returns the flows, and a matrix that is true at (j, k) if a user at j has k on their list.
    """
    flows, rivals = (
        np.zeros(len(lists.values), np.int64),
        np.zeros((len(prices) - 1, len(prices) - 1), np.bool_),
    )
    for group, size in enumerate(lists.sizes):
        best, most = 0, (-_FAR, 0)
        for entry in range(lists.starts[group], lists.starts[group + 1]):
            campaign = lists.campaigns[entry]
            appeal = (lists.values[entry] - prices[campaign], -excess[campaign])
            if appeal > most:
                best, most = entry, appeal
        flows[best] = size
        excess[lists.campaigns[best]] += size
        for entry in range(lists.starts[group], lists.starts[group + 1]):
            rivals[lists.campaigns[best], lists.campaigns[entry]] = True
    return flows, rivals


@kernel
def _balance(lists: Shortlists, prices: Integers, excess: Integers, flows: Integers) -> None:
    """Move users and raise prices, in place, until no campaign has an excess."""
    nodes = len(prices)
    graph = _Graph(np.full((nodes, nodes), _FAR), np.zeros((nodes, nodes), np.int32))
    heaps = [[(0, np.int32(0), np.int32(0))]]  # Heap 0 stands for none, and tells Numba the type.
    group_of = np.empty(len(flows), np.int32)
    for group in range(len(lists.sizes)):
        for entry in range(lists.starts[group], lists.starts[group + 1]):
            group_of[entry] = group
            if flows[entry]:
                _offer_moves(lists, group, entry, graph, heaps)

    parents, moves = np.empty(nodes, np.int64), np.empty((nodes, 2), np.int64)
    unplaced, source = 0, 0
    for own in excess:
        unplaced += max(own, 0)
    while unplaced:
        # Taking sources in turn keeps campaigns with room near each of them, and so searches short.
        source = (source + 1) % nodes
        if excess[source] <= 0:
            continue
        sink = _raise_prices(graph.costs, prices, excess, source, parents)
        # Where users tie, one path serves many times.
        while True:
            node, length, count = sink, 0, min(excess[source], -excess[sink])
            while count and node != source:
                parent = parents[node]
                if graph.costs[parent, node] != prices[parent] - prices[node]:
                    count = 0
                    break
                _, moves[length, 0], moves[length, 1] = heaps[graph.heap_numbers[parent, node]][0]
                count = min(count, flows[moves[length, 0]])
                node, length = parent, length + 1
            if not count:
                break
            for step in range(length):
                left, taken = moves[step, 0], moves[step, 1]
                flows[left] -= count
                flows[taken] += count
                if flows[taken] == count:
                    _offer_moves(lists, group_of[left], taken, graph, heaps)
                if not flows[left]:
                    _withdraw_moves(lists, group_of[left], left, flows, graph, heaps)
            excess[source] -= count
            excess[sink] += count
            unplaced -= count


@kernel
def _raise_prices(costs: Integers, prices: Integers, excess: Integers, source: int, parents: Integers) -> int:
    """Dijkstra's search for the nearest campaign with room, whose path in `parents` is then made free."""
    nodes = len(prices)
    distances, barred = np.full(nodes, _FAR // 2), np.zeros(nodes, np.int64)
    node, distances[source] = source, 0
    while excess[node] >= 0:
        barred[node] = _FAR
        base, row, nearest = distances[node] - prices[node], costs[node], 1 << 62
        for other in range(nodes):
            distance = base + row[other] + prices[other]
            parents[other] = node if distance < distances[other] else parents[other]
            distances[other] = distance = min(distance, distances[other])
            # One number orders by distance and then by room, and holds the node: a minimum that vectorises.
            rank = (distance + barred[other]) << 1 | (excess[other] >= 0)
            nearest = min(nearest, rank << _NODE_BITS | other)
        node = nearest & ((1 << _NODE_BITS) - 1)
    for other in range(nodes):
        prices[other] += max(distances[node] - distances[other], 0)
    return node


@inlined
def _offer_moves(lists: Shortlists, group: int, held: int, graph: _Graph, heaps: _Heaps) -> None:
    for entry in range(lists.starts[group], lists.starts[group + 1]):
        if entry != held:
            edge = lists.campaigns[held], lists.campaigns[entry]
            move = lists.values[held] - lists.values[entry], np.int32(held), np.int32(entry)
            graph.costs[edge] = min(graph.costs[edge], move[0])
            if graph.heap_numbers[edge]:
                heapq.heappush(heaps[graph.heap_numbers[edge]], move)
            else:
                graph.heap_numbers[edge] = len(heaps)
                heaps.append([move])


@inlined
def _withdraw_moves(
    lists: Shortlists, group: int, left: int, flows: Integers, graph: _Graph, heaps: _Heaps
) -> None:
    """Moves that are no longer possible leave a heap only when they reach its top."""
    for entry in range(lists.starts[group], lists.starts[group + 1]):
        edge = lists.campaigns[left], lists.campaigns[entry]
        if entry != left and graph.costs[edge] == lists.values[left] - lists.values[entry]:
            heap = heaps[graph.heap_numbers[edge]]
            while len(heap) and not flows[heap[0][1]]:
                heapq.heappop(heap)
            graph.costs[edge] = heap[0][0] if len(heap) else _FAR
