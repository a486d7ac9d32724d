"""Find credentials in text, by the name in front of one or because it was seen before.

Each search gives spans, so that one cannot hide what another needs to see. Whatever a pattern may
read and then give up is bounded, which keeps the time linear.
"""

import json
import re
from collections.abc import Iterator
from urllib.parse import quote

Span = tuple[int, int]

# How the name of a secret ends. "token" takes no suffix, since token_count is no secret.
SECRET_NAME = (
    r"(?:token|authorization|cookie|bearer|jwt|(?<=[-_])(?:key|pass|pwd|pat)|(?-i:KEY|PASS)"
    r"|(?:secret|passw(?:or)?d|passphrase|credential"
    r"|(?:api|access|private|secret|auth|signing|license)[-_ ]?key)s?(?:[-_][a-z\d]{1,20}){0,3})"
)
_QUOTE = r"""\\{0,15}["']"""  # JSON inside a string has its quotes escaped
_SCHEME = r"(?:basic|bearer|token) "
_ASSIGNED = (
    rf"{SECRET_NAME}(?:{_QUOTE}\]?)?[ \t]{{0,40}}"
    rf"(?:(?::?=|=>)(?![=>])|:(?=[ \t]{{0,40}}(?:{_QUOTE}|\S{{0,200}}\d|{_SCHEME})))"
)
_FLAG = rf"(?<![\w-])-[\w-]{{0,40}}?{SECRET_NAME}(?:{_QUOTE},|[ \t])(?![ \t]{{0,40}}-)"

# In each alternative, the last group is the secret.
_NAMED = re.compile(
    r"""://([^\s/?#"']+|[\w.-]{1,100}:(?!\d+/)[^\s"'@]{1,200})(?=@)"""
    r"""|[?&](?:key|sig|signature|auth|code)=([^\s&#"']+)"""
    r"|bearer ([\w.~+/=-]{8,})"
    r"""|cookie: ?([\w.-]{1,100}=[^"']*)"""
    r"""|(?<!\S)(?:-u|--user)[ =]["']?[\w.@-]{1,100}:([^\s"']+)"""
    rf"|(?:{_ASSIGNED}|{_FLAG})[ \t]{{0,40}}"
    rf"(?:(?P<quote>{_QUOTE})(.*?)(?=(?<!\\)(?P=quote)|$)"
    rf"|(?:{_SCHEME})?(\S+?)(?=\s|{_QUOTE}|&&|&\w{{1,40}}=|$))",
    re.IGNORECASE,
)
_HINTS = (
    "://", "key", "token", "secret", "pass", "pwd", "_pat", "-pat", "credential", "auth", "cookie",
    "bearer", "jwt", "-u", "sig=", "signature=", "code=",
)  # fmt: skip
_PRIVATE_KEY = re.compile(r"PRIVATE KEY-----((?:[\w\s+/=\\:,]|-(?!-))*+)")

SHORTEST, LONGEST_PIECE = 8, 64
_WORD = re.compile(r"\w[\w.~+-]{6,}\w")
_PLAIN = re.compile(r"-{0,2}[A-Za-z][a-z]{0,15}|\[redacted\]")
_BASE64 = re.compile(r"(?=.*[A-Z]{2})[A-Za-z\d+/=]{16,}")


def named_secrets(text: str) -> Iterator[Span]:
    """The quick searches spare most text the slow pattern, since a frame waits for this."""
    if not _has_hint(text):
        return
    yield from (key.span(1) for key in _PRIVATE_KEY.finditer(text) if key[1].strip())
    start = 0
    for line in text.split("\n"):
        if _has_hint(line):
            for match in _NAMED.finditer(text, start, start + len(line)):
                if match[secret := match.lastindex or 0]:
                    yield match.span(secret)
        start += len(line) + 1


def _has_hint(text: str) -> bool:
    return any(map(text.lower().__contains__, _HINTS))


class KnownSecrets:
    """Agents repeat what they were given, as in errors, with anything on either side of it."""

    def __init__(self) -> None:
        self._pieces: set[str] = set()
        self._lengths: dict[str, set[int]] = {}  # of the pieces that start with these characters

    def add(self, secret: str) -> None:
        """Plain words and paths are no secret."""
        is_path = secret.startswith("/") and not _BASE64.fullmatch(secret)
        if is_path or len(secret) < SHORTEST or _PLAIN.fullmatch(secret):
            return
        escaped = json.dumps(secret)[1:-1], quote(secret, safe="", errors="replace")
        words = (word for word in _WORD.findall(secret) if not _PLAIN.fullmatch(word))
        for form in {secret, *escaped, *words}:
            for start in range(0, len(form), LONGEST_PIECE):
                piece = form[max(0, min(start, len(form) - LONGEST_PIECE)) : start + LONGEST_PIECE]
                self._pieces.add(piece)
                self._lengths.setdefault(piece[:SHORTEST], set()).add(len(piece))

    def repeats(self, text: str) -> Iterator[Span]:
        lengths = self._lengths
        if len(lengths) <= 100 and not any(map(text.__contains__, lengths)):
            return
        for start in range(len(text) - SHORTEST + 1):
            for length in lengths.get(text[start : start + SHORTEST], ()):
                if text[start : start + length] in self._pieces:
                    yield start, start + length
