"""The one kind of error that is shown to users as it stands."""


class InputError(Exception):
    """Something the user can put right. The message names the cause and the remedy."""
