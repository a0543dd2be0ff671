"""A ledger driven by plain calls, as a bidder would drive it."""

from bidwright.serve.ledger import Budget, Ledger, Notice, Token

START = 1_800_000_000.0
DAY = 739_000


def budget(total=None, daily=None, campaign="shoes", day=DAY, max_bid=100):
    return Budget(campaign, day, total, daily, max_bid)


class Worker:
    def __init__(self, run, store, *budgets, now=START, **options):
        self.run, self.heard = run, []
        self.ledger = Ledger(store, 60, **options)
        self.ledger.on_notice = self.heard.append
        self.set_budgets(*budgets)
        self.sync(now)

    def set_budgets(self, *budgets):
        self.budgets = budgets
        self.ledger.set_budgets(budgets)

    def sync(self, now=START):
        self.run(self.ledger.sync(now))

    def bid(self, nanos=100, now=START, *, slot=0, lasts=10, **fields):
        return place_bid(self.ledger, self.budgets[slot], slot, nanos, now, lasts, **fields)

    def tell(self, kind, token, price=None, *, now=START, flag=""):
        return self.run(self.ledger.submit(Notice(kind, token, now, price, None, flag)))


def place_bid(ledger, terms, slot, nanos, now, lasts, **fields):
    ledger.expire(now)
    if (serial := ledger.reserve(slot, nanos, now + lasts)) is None:
        return None
    return Token(ledger.worker, serial, terms.campaign, terms.day, nanos, now, now + lasts, **fields)
