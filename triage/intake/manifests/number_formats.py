"""What a spreadsheet's number format (ECMA-376, 18.8.31) shows for text or a whole number."""

import operator
import re
from functools import lru_cache

# Quoted text, a [colour or condition], an escaped, padding or filling character, or any other.
TOKEN = re.compile(r'"[^"]*"|\[[^]]*]|[\\_*].|(?i:general)|.', re.DOTALL)
CONDITION = re.compile(r"\[([<>=]+)\s*(-?[\d.]+)]")
COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    "<>": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}
DIGITS = {"0": "0", "#": "", "?": " "}
"""What each placeholder shows where the number has no digit."""
# Percentages, fractions, exponents, dates and numerals other than 0 to 9.
UNSUPPORTED = re.compile(r"[%/eymdhsbg]|\[(dbnum|natnum).*", re.IGNORECASE)

Section = tuple[str, ...]


def show_text(text: str, layout: str) -> str:
    last = _sections(layout)[-1]
    if "@" not in last:
        return text
    return "".join(text if token == "@" else _literal(token) for token in last)


def show_number(number: int, layout: str) -> str | None:
    """None if what it shows is not certain, or does not have all of the number's digits."""
    sections = [one for one in _sections(layout) if "@" not in one]
    if not sections:
        return str(number) if show_text("", layout) == "" else None
    if number < 0:
        return str(number) if layout.casefold() in ("general", "0") else None
    section = _section_for(number, sections)
    if not section or any(map(UNSUPPORTED.fullmatch, section)):
        return None
    places = [at for at, token in enumerate(section) if token in DIGITS]
    shown = [str(number) if one.casefold() == "general" else _literal(one) for one in section]
    if not places:
        # One text for many numbers would make one patient of several.
        is_distinct = "general" in map(str.casefold, section) or f"[={number}]" in section
        return "".join(shown) if is_distinct else None
    point = section.index(".") if "." in section else len(section)
    whole = [at for at in places if at < point]
    commas = [at for at, token in enumerate(section) if token == ","]
    if not whole or any(not whole[0] < at < whole[-1] for at in commas):
        return None  # A comma after the digits divides by 1,000.
    digits = list(str(number).lstrip("0"))
    for at in reversed(places):
        shown[at] = digits.pop() if digits and at < point else DIGITS[section[at]]
    shown[whole[0]] = "".join(digits) + shown[whole[0]]
    if commas:
        span = slice(whole[0], whole[-1] + 1)
        if any(token not in (*DIGITS, ",") for token in section[span]):
            return None
        shown[span] = [re.sub(r"(?<=\d)(?=(\d{3})+\Z)", ",", "".join(shown[span]).replace(",", ""))]
    return "".join(shown)


@lru_cache(256)
def _sections(layout: str) -> tuple[Section, ...]:
    sections: list[Section] = [()]
    for token in TOKEN.findall(layout or "General"):
        if token == ";":
            sections.append(())
        else:
            sections[-1] += (token,)
    return tuple(sections)


def _section_for(number: int, sections: list[Section]) -> Section | None:
    """Without conditions, they are for positive numbers, negative numbers and zero."""
    conditions = [next(filter(None, map(CONDITION.fullmatch, one)), None) for one in sections]
    if not any(conditions):
        return sections[2 if number == 0 and len(sections) > 2 else 0]
    for section, condition in zip(sections, conditions, strict=True):
        if not condition:
            return section if section is sections[-1] else None
        if COMPARISONS[condition[1]](number, float(condition[2])):
            return section
    return None


def _literal(token: str) -> str:
    if token.startswith("[$"):
        return token[2:-1].partition("-")[0]  # a currency sign, then a locale
    marks = {'"': token[1:-1], "\\": token[1:], "_": " ", "*": "", "[": ""}
    return marks.get(token[0], token)
