"""A column of dates, read in the one way that fits all of it."""

import re
from contextlib import suppress
from datetime import date, datetime

from scoring.errors import InputError

ADVICE = "Write it as YYYY-MM-DD"
TIME = re.compile(r"(T|,?\s+)\d{1,2}:\d\d.*")
YEAR_FIRST = re.compile(r"(\d{4})([-/.])(\d\d?)\2(\d\d?)|(\d{4})(\d\d)(\d\d)")
YEAR_LAST = re.compile(r"(\d\d?)[-/. ]+(\d\d?)[-/. ]+(\d{4})")
DAY_NUMBER = re.compile(r"[2-7]\d{4}([.,]\d+)?")
WITH_MONTH_NAME = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%Y %b %d")


def read_column(cells: dict[int, str], today: date) -> dict[int, str]:
    """ISO dates by line. 03/04/2024 is read only if another line shows which number is the day."""
    days = {line: TIME.sub("", cell) for line, cell in cells.items() if cell}
    numbers = [match for match in map(YEAR_LAST.fullmatch, days.values()) if match]
    day_first = any(int(match[1]) > 12 for match in numbers)
    month_first = any(int(match[2]) > 12 for match in numbers)
    found = {}
    for line, text in days.items():
        readings = _readings(text, day_first, month_first)
        problem = f"Line {line}: the date {cells[line][:40]!r}"
        if len(readings) > 1:
            one, other = (f"{day.day} {day:%B}" for day in sorted(readings))
            raise InputError(f"{problem} could be {one} or {other}. {ADVICE}.")
        if DAY_NUMBER.fullmatch(text):
            raise InputError(
                f"{problem} is a spreadsheet's day number. Format the column as dates."
            )
        if not readings or not 1900 < min(readings).year < 2200:
            raise InputError(f"{problem} is not a day with a four-digit year. {ADVICE}.")
        if min(readings) > today:
            raise InputError(f"{problem} is in the future: at this site, today is {today}.")
        found[line] = readings.pop().isoformat()
    return found


def _readings(text: str, day_first: bool, month_first: bool) -> set[date]:
    candidates = []
    if match := YEAR_FIRST.fullmatch(text):
        candidates.append([int(part) for part in match.groups("") if part.isdecimal()])
    elif match := YEAR_LAST.fullmatch(text):
        first, second, year = map(int, match.groups())
        if day_first or not month_first:
            candidates.append([year, second, first])
        if month_first or not day_first:
            candidates.append([year, first, second])
    readings = set()
    for year, month, day in candidates:
        with suppress(ValueError):
            readings.add(date(year, month, day))
    if not candidates:
        words = re.sub(r"[-/.,\s]+", " ", re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", text))
        for layout in WITH_MONTH_NAME:
            with suppress(ValueError):
                readings.add(datetime.strptime(words, layout).date())
    return readings
