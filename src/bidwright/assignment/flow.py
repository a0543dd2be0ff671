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
    confined: Flags
    """The campaigns that miss their quota because the box holds their price. With none, this is optimal."""


class _Graph(NamedTuple):
    costs: Integers
    heap_numbers: Numbers


def solve(lists: Shortlists, quotas: Integers, box: Box) -> Solution:
    """Minimise the dual within the box.

    The box is enforced by stand-in users, who have only a campaign and a hub of price 0 to choose from.
    Some wait at the hub and enter a campaign whose price would fall too low; others wait in the campaign and
    leave if it would rise too high. So quotas can always be met, whatever the lists leave out.
    """
    hub, members = len(quotas), np.flatnonzero(np.isfinite(box.centres))
    centres, widths = (np.rint(part[members] * STEPS).astype(np.int64) for part in box)
    hubs, zeros, real = np.full_like(members, hub), np.zeros_like(members), len(lists.campaigns)
    campaigns = np.column_stack([hubs, members, members, hubs]).ravel()
    values = np.column_stack([zeros, centres - widths, centres + widths, zeros]).ravel()
    with_stand_ins = Shortlists(
        np.append(lists.starts, real + np.arange(2, len(values) + 1, 2)),
        np.append(lists.campaigns, campaigns.astype(np.int16)),
        np.append(lists.values, values),
        np.append(lists.sizes, np.full(2 * len(members), _PLENTY)),
    )
    prices, excess = np.zeros(hub + 1, np.int64), np.append(-quotas, 0)
    prices[members] = centres
    flows = np.zeros(real + len(values), np.int64)
    flows[real::2] = _PLENTY
    _seat(lists, prices, excess, flows)
    _balance(with_stand_ins, prices, excess, flows)

    confined = np.zeros(hub, np.bool_)
    confined[members] = flows[real + 1 :: 2].reshape(-1, 2).any(axis=1)
    solved = np.where(np.isfinite(box.centres), (prices[:hub] - prices[hub]) / STEPS, np.inf)
    return Solution(solved, flows[:real], confined)


@kernel
def _seat(lists: Shortlists, prices: Integers, excess: Integers, flows: Integers) -> None:
    """Put each group at its best campaign; among equals, at the one with most room."""
    for group, size in enumerate(lists.sizes):
        best, most = 0, (-_FAR, 0)
        for entry in range(lists.starts[group], lists.starts[group + 1]):
            campaign = lists.campaigns[entry]
            appeal = (lists.values[entry] - prices[campaign], -excess[campaign])
            if appeal > most:
                best, most = entry, appeal
        flows[best] = size
        excess[lists.campaigns[best]] += size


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
