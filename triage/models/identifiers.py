"""Patient ids as people and devices write them."""

import re
import unicodedata

PLACEHOLDER = re.compile(
    r"""
    0* | 9{6,} | x{3,}
    | (no|unknown|missing|default|new|test|anon|anonymous)?(patient|pat)?(id|mrn)?
    | unk | unkn | unidentified | unnamed | noname | anonym | anonymi[sz]ed | deidentified
    | na | nk | nan | nil | none | null | undefined | unspecified | unassigned | unavailable
    | not(applicable|assigned|available|given|known|provided|recorded|set|specified)
    | empty | blank | removed | redacted | dummy | demo | temp | pending | tba | tbc | tbd
    | unbekannt | inconnue? | anonyme | desconocido | anonimo | sconosciuto | onbekend
    | 不明 | 匿名 | 未知
    """,
    re.VERBOSE,
)


def is_placeholder(identifier: str) -> bool:
    """Whether the id is empty or a filler, such as UNKNOWN, that identifies nobody."""
    return bool(PLACEHOLDER.fullmatch(_bare(identifier)))


def match_key(identifier: str) -> str:
    """The id normalised for matching, or empty for a placeholder.

    It is stored as `Patient.key`, so a change here needs a migration.
    """
    return "" if is_placeholder(identifier) else _bare(identifier)


def _bare(identifier: str) -> str:
    """Letters and digits, without case or accents."""
    kept = filter(str.isalnum, unicodedata.normalize("NFKD", identifier).casefold())
    return "".join(str(unicodedata.decimal(one, one)) for one in kept)
