"""Every error that Kinesic raises on purpose. The message names the cause and is fit to show to a user."""


class KinesicError(Exception):
    """Base of all of them."""


class InputError(KinesicError, ValueError):
    """An argument, a file or a message cannot be used."""


class PackError(KinesicError):
    """A pack is missing, damaged or of a newer format."""


class BackendError(KinesicError):
    """The requested backend cannot run on this machine."""


class LimitError(InputError):
    """Input is past a stated limit."""


class DaemonError(KinesicError):
    """The daemon cannot be started or reached, refused the connection, or failed."""
