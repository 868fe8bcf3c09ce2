"""Text that users wrote, such as the name of a file, is made safe to show."""

import re

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    r"""Escape what would break a line, steer a terminal or not encode.

    >>> print(printable("é\n\x1b[31m"))
    é\n\x1b[31m
    """
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)
