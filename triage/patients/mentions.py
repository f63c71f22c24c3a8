"""Whether a file's name, or a message, names one patient and not somebody like them."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from enum import IntEnum
from functools import cache, cached_property, reduce
from operator import or_

from django.db.models import Q, QuerySet

from triage.models import Patient
from triage.models.identifiers import is_placeholder, match_key

ERASED = "(erased)"
COUNTERS = {"bscan", "frame", "image", "img", "page", "scan", "slice"}
"""A small number after one of these is not an id."""
ORDINARY = COUNTERS | {
    *("od", "os", "ou", "re", "le", "left", "right", "eye", "eyes", "both", "oct", "macula"),
    *("scans", "images", "fundus", "report", "letter", "referral", "export", "copy", "notes"),
    *("patient", "pt", "id", "mrn", "mr", "mrs", "ms", "miss", "dr"),
}
"""What a name may hold besides a patient's, and still be about nobody else."""
EXTENSION = re.compile(r"(\.nii|\.tar)?\.[a-z]\w{1,3}$", re.IGNORECASE)
AFTER_EXTENSION = r"(?<=\.[a-z]\w\w)[\s,;:]"
IN_PART = rf"""(?!{AFTER_EXTENSION})[^/\\'"“”]|(?<=\w)'(?=\w)"""
LETTER = r"[^\W\d_]"
BETWEEN = rf"[\W_]*(?:{LETTER}[\W_]+)?"
"""Two words of one name: punctuation, and perhaps an initial."""
ID_SEPARATOR = r"[\W_]{0,3}"
NOTHING = "(?!)"


class Naming(IntEnum):
    NONE = 0
    UNSURE = 1
    """The name fits another patient of the site as well."""
    NUMBER = 2
    """Only a short id, which in somebody else's upload is more likely a slice's number."""
    AMONG_OTHER_WORDS = 3
    ALONE = 4


def any_word(records: Collection[Patient]) -> re.Pattern[str]:
    """Any of their ids, or any word of their names. For text that is known to be about them."""
    words = {word for record in records for word in _name(record) if len(word.encode()) > 2}
    ids = {record.identifier for record in records if not is_placeholder(record.identifier)}
    return re.compile(f"{_any_id(ids)}|{_any_name(words)}", re.IGNORECASE)


class Mentions:
    def __init__(self, records: Collection[Patient], identifiers: set[str]) -> None:
        """`identifiers` are the spellings of their id that are on record."""
        self.records = records
        self.identifiers = {one for one in identifiers if not is_placeholder(one)}
        self.keys = set(map(match_key, self.identifiers))
        self.names = [name for record in records if (name := _name(record))]
        self.words = {word for name in self.names for word in name}
        self.name_pattern = re.compile(_any_name(self.words), re.IGNORECASE)
        self.run_pattern = re.compile(f"(?:{_any_name(self.words)}{BETWEEN})+", re.IGNORECASE)
        self.id_pattern = re.compile(_any_id(self.identifiers), re.IGNORECASE)
        self.has_namesake = cache(self._has_namesake)
        self.rival_ids = cache(self._rival_ids)

    def candidates(self, *fields: str) -> Q:
        """A database filter that keeps at least all that `naming` would find."""
        of_ids = (max(_id_pieces(one), key=len) for one in self.identifiers)
        pieces = {piece for text in (*self.words, *of_ids) for piece in _search_terms(text)}
        tests = (Q(**{f"{field}__icontains": piece}) for field in fields for piece in pieces)
        return reduce(or_, tests, Q(pk__in=[]))

    def id_candidates(self, field: str) -> Q:
        """As `candidates`, for a field that holds an id, and all that `id_naming` would find."""
        characters = (re.findall("[0-9A-Za-z]", one) for one in self.identifiers)
        tests = (Q(**{f"{field}__iregex": "[^0-9a-z]*".join(each)}) for each in characters)
        return reduce(or_, tests, Q(pk__in=[]))

    def id_naming(self, typed: str) -> Naming:
        """However it is spelt, unless that spelling is, or may be, another patient's."""
        if (key := match_key(typed)) not in self.keys:
            return Naming.NONE
        rivals = self.rival_ids(key)
        if typed in rivals:
            return Naming.NONE
        return Naming.UNSURE if rivals and typed not in self.identifiers else Naming.ALONE

    def is_their_id(self, typed: str) -> bool:
        return self.id_naming(typed) == Naming.ALONE

    def naming(self, *texts: str) -> Naming:
        parts = (part for text in texts for part in self.part_pattern.findall(_composed(text)))
        return max(map(self._naming, parts), default=Naming.NONE)

    def redact(self, text: str) -> str:
        """Leaves another Smith, and line 12 or 12.png for patient 12, as they are."""

        def redacted(part: re.Match[str]) -> str:
            naming = self._naming(part[0])
            if naming <= Naming.NUMBER and not (naming and part[0] in self.identifiers):
                return part[0]
            return self.name_pattern.sub(ERASED, self.id_pattern.sub(ERASED, part[0]))

        return self.part_pattern.sub(redacted, _composed(text))

    @cached_property
    def part_pattern(self) -> re.Pattern[str]:
        """One folder or file, or what a message lists or quotes. An id may hold a slash."""
        return re.compile(rf"(?:{self.id_pattern.pattern}|{IN_PART})+", re.IGNORECASE)

    def _naming(self, part: str) -> Naming:
        ids = list(self.id_pattern.finditer(part))
        # Most parts need no query.
        if not self._judge(part, ids):
            return Naming.NONE
        ids = [found for found in ids if not self._is_anothers(found)]
        sure = [found for found in ids if self.is_their_id(found[0])]
        return self._judge(part, sure) or min(self._judge(part, ids), Naming.UNSURE)

    def _judge(self, part: str, ids: list[re.Match[str]]) -> Naming:
        rest = self.id_pattern.sub(" ", part) if ids else part
        runs = [self._words_in(run) for run in self.run_pattern.findall(rest)]
        words = frozenset[str]().union(*runs)
        if not (ids or words):
            return Naming.NONE
        rest = EXTENSION.sub("", self.name_pattern.sub(" ", rest))
        initials = {word[0] for word in self.words} | {"r", "l"}
        is_alone = not set(_words(rest)) - ORDINARY - initials
        sure = Naming.ALONE if is_alone else Naming.AMONG_OTHER_WORDS
        if any(map(_is_distinctive, ids)):
            return sure
        is_full_name = any(
            name[1:] and name[0] in run and run & {name[1], name[-1]}
            for name in self.names
            for run in runs
        )
        if is_full_name or (is_alone and words - ORDINARY):
            return sure if ids or not self.has_namesake(words) else Naming.UNSURE
        is_not_a_count = any(_word_before(found) not in COUNTERS for found in ids)
        is_only_number = is_alone and not re.search(r"\d", rest)
        return Naming.NUMBER if is_not_a_count and is_only_number else Naming.NONE

    def _words_in(self, run: str) -> set[str]:
        return {word for word in self.words if re.search(_spelt(word), run, re.IGNORECASE)}

    def _is_anothers(self, found: re.Match[str]) -> bool:
        """As AB-12 is in AB-12-3, or as ab12 is beside a patient AB12."""
        text = found.string
        edges = [edge for token in re.finditer(r"[^\W_]+", text) for edge in token.span()]
        starts = [*(edge for edge in edges[::2] if edge < found.start()), found.start()][-4:]
        ends = [found.end(), *(edge for edge in edges[1::2] if edge > found.end())][:4]
        around = {text[start:end] for start in starts for end in ends}
        return self._others().filter(identifier__in=around).exists()

    def _rival_ids(self, key: str) -> set[str]:
        """How other patients spell an id like theirs."""
        return set(self._others().filter(key=key).values_list("identifier", flat=True))

    def _has_namesake(self, words: frozenset[str]) -> bool:
        others = self._others()
        for word in words:
            others = others.filter(
                reduce(or_, (Q(name__icontains=one) for one in _search_terms(word)))
            )
        names = others.values_list("name", flat=True).iterator()
        patterns = [re.compile(_any_name([word]), re.IGNORECASE) for word in words]
        return any(all(one.search(_composed(name)) for one in patterns) for name in names)

    def _others(self) -> QuerySet[Patient]:
        of_site = Patient.objects.filter(site__in={record.site_id for record in self.records})
        in_use = of_site.filter(Q(retired=False) | Q(merged_into__isnull=False))
        return in_use.exclude(pk__in=[record.pk for record in self.records])


def _composed(text: str) -> str:
    """macOS gives file names with their accents apart."""
    return unicodedata.normalize("NFC", text)


def _words(text: str) -> list[str]:
    return re.findall(f"{LETTER}+", re.sub("['\u2019]", "", _composed(text).lower()))


def _name(record: Patient) -> list[str]:
    """Without initials."""
    words = [] if is_placeholder(record.name) and " " not in record.name else _words(record.name)
    return [word for word in words if len(word.encode()) > 1]


def _word_before(found: re.Match[str]) -> str:
    return "".join(_words(found.string[: found.start()])[-1:])


def _is_distinctive(found: re.Match[str]) -> bool:
    """Unlike a year, a slice's number or a camera's count."""
    digits = sum(map(str.isdigit, found[0]))
    if any(map(str.isalpha, found[0])):
        return digits > 0 and len(found[0]) > 3
    return digits > 4 and _word_before(found) not in ("img", "dsc")


def _any_id(identifiers: Iterable[str]) -> str:
    """Not within a longer word or number, nor within a UID."""
    ordered = sorted(identifiers, key=len, reverse=True)
    either = "|".join(ID_SEPARATOR.join(map(re.escape, _id_pieces(one))) for one in ordered)
    return rf"(?<![^\W_])(?<!\d\.)(?:{either or NOTHING})(?![^\W_]|\.\d)"


def _id_pieces(identifier: str) -> list[str]:
    """AB-123 is also AB123 and AB 123. A shorter id is kept whole: OD_1.png does not name OD1."""
    pieces = re.findall(rf"\d+|{LETTER}+", identifier)
    return pieces if len("".join(pieces)) > 3 else [identifier]


def _any_name(words: Iterable[str]) -> str:
    """Words may be run together, unless so short that they would spell another name."""
    ordered = sorted(words, key=len, reverse=True)
    long = "|".join(_spelt(word) for word in ordered if len(word.encode()) > 2) or NOTHING
    short = "|".join(_spelt(word) for word in ordered if len(word.encode()) <= 2) or NOTHING
    return f"(?<!{LETTER})(?:(?:{long})+|{short})(?!{LETTER})"


def _spelt(word: str) -> str:
    """Müller is also Muller and Mueller, and OBrien is O'Brien."""
    bases = (unicodedata.normalize("NFD", letter)[0] for letter in word)
    first, *others = (
        letter if letter == base else f"(?:{letter}|{base}e?)"
        for letter, base in zip(word, bases, strict=True)
    )
    return f"{first}['\u2019]?{''.join(others)}" if others else first


def _search_terms(text: str) -> set[str]:
    """Every spelling holds one of these. Databases ignore the case of ASCII only."""
    run = max(re.findall(r"[0-9A-Za-z]*", text[1:] if text.isalpha() else text), key=len)
    if len(run) > 1:
        return {run}
    cases = {text, text.lower(), text.upper(), text.title()}
    apart = {unicodedata.normalize("NFD", one) for one in cases}
    return cases | apart | {re.sub("[\u0300-\u036f]", "", one) for one in apart}
