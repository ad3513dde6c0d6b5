"""The one exception that users are meant to see."""


class SilversmithError(Exception):
    """A problem that the user can mend. The message names the value, the place and the fix."""
