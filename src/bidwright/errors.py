"""The one exception that means "the caller can fix this"."""


class InputError(ValueError):
    """A mistake in what the user gave: the message names the file, row or key, and the remedy.

    The command line prints the message and exits with status 2. Any other exception is our fault.
    """
