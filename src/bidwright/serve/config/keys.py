"""Secrets that an exchange issues. They come from the environment, so that a config can be shared."""

import os

from bidwright.errors import InputError
from bidwright.serve.config.settings import Exchange
from bidwright.serve.ledger import GoogleKeys


def google_keys(name: str, exchange: Exchange) -> GoogleKeys | None:
    if exchange.encryption_key_env is None or exchange.integrity_key_env is None:
        return None
    try:
        return GoogleKeys.from_base64(
            os.environ[exchange.encryption_key_env], os.environ[exchange.integrity_key_env]
        )
    except KeyError as error:
        raise InputError(f"The exchange `{name}` needs the environment variable {error.args[0]}.") from None
