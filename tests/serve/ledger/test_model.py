"""Any sequence of bids, notices, crashes and faults leaves the ledger as a list of bids says it should be."""

import asyncio
import tempfile
from collections import Counter
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from bidwright.serve.ledger import StoreUnavailable, Token, open_store
from tests.serve.ledger.driver import DAY, START, Worker, budget

TOTAL, DAILY = 700, 400
CAMPAIGNS = ("shoes", "hats")
DURABLE = ("bill", "click", "conversion")

workers, picks = st.integers(0, 1), st.integers(0, 30)
faults = st.sampled_from([None, None, None, "request lost", "reply lost"])


@dataclass
class Bid:
    token: Token
    notices: set = field(default_factory=set)
    charged: int = 0
    billed_after_expiry: bool = False

    def owed_in_time(self, now):
        """The most that this bid has cost, or may yet cost, through a bill that is not late."""
        if "loss" in self.notices or self.billed_after_expiry:
            return 0
        return self.charged if "bill" in self.notices else self.token.bid_nanos * (now <= self.token.expires)


class Faulty:
    """A backend whose next transaction can be lost on the way there or back."""

    def __init__(self, backend):
        self.backend, self.fault = backend, None

    def __getattr__(self, name):
        return getattr(self.backend, name)

    @contextmanager
    def transaction(self):
        fault, self.fault = self.fault, None
        if fault != "request lost":
            with self.backend.transaction():
                yield
        if fault:
            raise StoreUnavailable(fault)


class Machine(RuleBasedStateMachine):
    def __init__(self, run, location):
        super().__init__()
        self.run, self.now, self.bids = run, START, []
        self.store = open_store(location)
        self.store.backend = Faulty(self.store.backend)
        self.workers = [self.start(DAY), self.start(DAY)]

    def start(self, day):
        budgets = (budget(TOTAL, DAILY, campaign, day) for campaign in CAMPAIGNS)
        return Worker(self.run, self.store, *budgets, now=self.now)

    @rule(who=workers, slot=st.integers(0, 1), nanos=st.integers(1, 100), lasts=st.sampled_from([1, 10, 60]))
    def bid_a_few_times(self, who, slot, nanos, lasts):
        for _ in range(4):
            if token := self.workers[who].bid(nanos, self.now, slot=slot, lasts=lasts, user="ann", value=0.5):
                self.bids.append(Bid(token))

    @precondition(lambda self: self.bids)
    @rule(who=workers, pick=picks, discount=st.integers(-1, 50) | st.none(), fault=faults)
    def bill(self, who, pick, discount, fault):
        bid = self.bids[-pick % len(self.bids)]
        price = None if discount is None else max(0, bid.token.bid_nanos - discount)
        if self.deliver(who, bid, "bill", price, fault):
            bid.charged = bid.token.bid_nanos - min(max(discount or 0, 0), bid.token.bid_nanos)
            bid.billed_after_expiry = self.now > bid.token.expires

    @precondition(lambda self: self.bids)
    @rule(who=workers, pick=picks, kind=st.sampled_from(["loss", "win", "click", "conversion"]), fault=faults)
    def notify(self, who, pick, kind, fault):
        self.deliver(who, self.bids[-pick % len(self.bids)], kind, None, fault if kind in DURABLE else None)

    def deliver(self, who, bid, kind, price, fault):
        self.store.backend.fault, is_new = fault, kind not in bid.notices
        try:
            answer = self.workers[who].tell(kind, bid.token, price, now=self.now)
        except StoreUnavailable:
            assert fault
        else:
            assert not fault
            assert answer == is_new or kind not in DURABLE
        if fault == "request lost":
            return False
        bid.notices.add(kind)
        return is_new

    @rule(who=workers, requests=st.sampled_from([0, 100]), fault=faults)
    def sync(self, who, requests, fault):
        worker, self.store.backend.fault = self.workers[who], fault
        worker.ledger.requests += requests
        with suppress(StoreUnavailable):
            worker.sync(self.now)
        if not fault:
            self.check_knowledge(worker)

    @rule(who=workers, nanos=st.integers(1, 100), reloading=st.booleans())
    def bid_during_a_sync(self, who, nanos, reloading):
        async def overlap():
            syncing = asyncio.create_task(self.workers[who].ledger.sync(self.now))
            await asyncio.sleep(0)
            self.bid_a_few_times(who, 0, nanos, 10)
            if reloading:
                self.reload(who, nanos % 2)
            await syncing

        self.run(overlap())

    @rule(seconds=st.sampled_from([0.1, 1, 3, 11, 70]), then_sync=st.sets(workers))
    def wait(self, seconds, then_sync):
        self.now += seconds
        for who in then_sync:
            self.sync(who, 0, None)

    @rule(who=workers, politely=st.booleans())
    def restart(self, who, politely):
        if politely:
            self.run(self.workers[who].ledger.close(self.now))
        self.workers[who] = self.start(self.workers[who].budgets[0].day)

    @rule(who=workers, days=st.integers(0, 1))
    def reload(self, who, days):
        worker = self.workers[who]
        worker.set_budgets(*(terms._replace(day=terms.day + days) for terms in reversed(worker.budgets)))

    @invariant()
    def the_store_holds_each_notice_once(self):
        expected, found = Counter(), Counter()
        late_at_least, late_at_most = Counter(), Counter()
        for bid in self.bids:
            account = (bid.token.campaign, bid.token.day)
            expected.update({(account, kind): kind in bid.notices for kind in DURABLE})
            expected[account, "nanos"] += bid.charged
            late_at_least[account] += bid.charged * bid.billed_after_expiry
            late_at_most[account] += bid.charged * (bid.billed_after_expiry or "loss" in bid.notices)
        for campaign, days in self.store.totals().items():
            for day, totals in days.items():
                account = (campaign, day)
                counts = (totals.impressions, totals.clicks, totals.conversions, totals.billed_nanos)
                found.update(
                    {(account, name): n for name, n in zip((*DURABLE, "nanos"), counts, strict=True)}
                )
                assert late_at_least[account] <= totals.late_nanos <= late_at_most[account]
                assert totals.held_nanos >= 0
                assert totals.value == totals.impressions / 2
        assert found == expected

    @invariant()
    def no_budget_can_be_exceeded_in_time(self):
        at_stake = Counter()
        for bid in self.bids:
            at_stake[bid.token.campaign, bid.token.day] += bid.owed_in_time(self.now)
        for worker in self.workers:
            worker.ledger.expire(self.now)
            for terms, nanos in zip(worker.budgets, worker.ledger.available, strict=True):
                assert nanos >= 0
                at_stake[terms.campaign, terms.day] += nanos
        assert max(at_stake.values()) <= DAILY
        for campaign in CAMPAIGNS:
            assert sum(nanos for (name, _), nanos in at_stake.items() if name == campaign) <= TOTAL

    def check_knowledge(self, worker):
        ledger = worker.ledger
        own = [bid for bid in self.bids if bid.token.worker == ledger.worker]
        heard = Counter((notice.token.serial, notice.kind) for notice in worker.heard)
        sent = {(bid.token.serial, kind) for bid in own for kind in bid.notices}
        assert set(heard.values()) <= {1}
        assert {notice for notice in sent if notice[1] in DURABLE} <= set(heard) <= sent
        for slot, terms in enumerate(worker.budgets):
            flight = [bid for bid in self.bids if bid.token.campaign == terms.campaign]
            today = [bid for bid in flight if bid.token.day == terms.day]
            assert ledger.spent_total[slot] == sum(bid.charged for bid in flight)
            assert ledger.spent_today[slot] == sum(bid.charged for bid in today)
            assert ledger.reserved[slot] == sum(
                token.bid_nanos
                for token in (bid.token for bid in today if bid in own)
                if not heard[token.serial, "bill"] + heard[token.serial, "loss"]
                and int(self.now) < int(token.expires) + 2
            )
            impressions = sum("bill" in bid.notices for bid in flight)
            assert ledger.users.get("ann").impressions(terms.campaign, 0) == impressions

    def teardown(self):
        """Once every bid has expired, no money is stuck: a lone worker can have all that is left."""
        self.now += 100
        day = self.workers[0].budgets[0].day
        last = self.start(day)
        last.sync(self.now)
        for slot, campaign in enumerate(CAMPAIGNS):
            left = min(TOTAL - last.ledger.spent_total[slot], DAILY - last.ledger.spent_today[slot])
            held = sum(totals.held_nanos for totals in self.store.totals().get(campaign, {}).values())
            assert last.ledger.available[slot] == held == max(0, left)
        self.store.close()


def test_the_ledger_follows_the_model(run, store_location, tmp_path, request):
    def afresh():
        if store_location.startswith("redis:"):
            request.getfixturevalue("redis_server").client.flushall()
            return Machine(run, store_location)
        return Machine(run, tempfile.mkdtemp(dir=tmp_path) + "/ledger.db")

    run_state_machine_as_test(afresh, settings=settings(max_examples=25, stateful_step_count=50))
