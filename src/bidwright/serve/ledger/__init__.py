"""The money of a live bidder: a bid reserves it, a bill settles it, and a loss or expiry releases it."""

from bidwright.serve.ledger.accounts import Quarter, Totals
from bidwright.serve.ledger.backend import StoreUnavailable
from bidwright.serve.ledger.leases import Budget
from bidwright.serve.ledger.ledger import LEASE_S, LONGEST_EXPIRY_S, Ledger
from bidwright.serve.ledger.notices import Kind, Notice
from bidwright.serve.ledger.prices import GoogleKeys, Price, read_price
from bidwright.serve.ledger.store import Store, open_store
from bidwright.serve.ledger.tokens import TOKEN_LIFETIME_S, Signer, Token
from bidwright.serve.ledger.user_records import MAX_CAP, USER_LIFETIME_S
from bidwright.serve.ledger.users import Users, UserState

__all__ = [
    "LEASE_S",
    "LONGEST_EXPIRY_S",
    "MAX_CAP",
    "TOKEN_LIFETIME_S",
    "USER_LIFETIME_S",
    "Budget",
    "GoogleKeys",
    "Kind",
    "Ledger",
    "Notice",
    "Price",
    "Quarter",
    "Signer",
    "Store",
    "StoreUnavailable",
    "Token",
    "Totals",
    "UserState",
    "Users",
    "open_store",
    "read_price",
]
