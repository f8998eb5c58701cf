"""The errors that a user can cause and mend. Commands and nodes print them as one line."""

import logging


class SurgattError(Exception):
    """Base of every error whose message names a cause that the user can act on."""


class InputError(SurgattError):
    """A file, folder or message cannot be read as what it should be."""


class ModelError(SurgattError):
    """A model folder is missing, broken or of the wrong kind."""


class GrammarError(SurgattError):
    """A grammar is malformed, or cannot do what was asked of it."""


class SettingError(SurgattError):
    """A parameter or option is unknown, missing or out of range."""


def warn(text: str) -> None:
    """Tell the user, in one line, of something that does not stop the work."""
    logging.getLogger("surgatt_ros").warning("warning: %s", text)
