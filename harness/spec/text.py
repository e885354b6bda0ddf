"""Escaping of text from users and plugins for display."""


def make_printable(text: str) -> str:
    """Return `text` as one terminal-safe line: white space becomes a space, and control characters are escaped."""
    return "".join(c if c.isprintable() else " " if c.isspace() else ascii(c)[1:-1] for c in text)
