"""The one error that users are meant to see."""


class UserError(Exception):
    """A mistake that the user can put right. Its message is one line that names the cause."""
