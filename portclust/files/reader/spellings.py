"""The day that a text spells, and the order of day and month that a whole column proves."""

import calendar
import re
import unicodedata
from datetime import date
from itertools import pairwise

ORDERS = ("dmy", "mdy", "ymd")

# English, German, French, Spanish, Portuguese, Italian and Dutch, without accents.
_MONTH_NAMES = """\
    january janner janvier enero janeiro gennaio januari
    february fevrier febrero fevereiro febbraio februari
    march marz mrz mars marzo marco maart mrt
    april avril abril aprile
    may mai mayo maio maggio mei
    june juni juin junio junho giugno
    july juli juillet julio julho luglio
    august aout agosto augustus
    september septembre septiembre setembro settembre
    october oktober octobre octubre outubro ottobre
    november novembre noviembre novembro
    december dezember decembre diciembre dezembro dicembre"""
_MONTHS = {
    name[:length]: number
    for number, names in enumerate(_MONTH_NAMES.splitlines(), 1)
    for name in names.split()
    for length in range(3, len(name) + 1)
    if name[:length] != "jui"  # June or July
}
_FILLER = re.compile(
    r"\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b|\bde\b|[年月日년월일']"
)


def read_day(text: str, order: str) -> date | None:
    """`order` matters only where the spelling leaves it open. A month gives its last day."""
    text = _FILLER.sub(" ", unicodedata.normalize("NFKC", text).lower()).strip()
    text = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text))
    if compact := re.fullmatch(r"((?:1[89]|20)\d\d)(\d\d)(\d\d)?(?:\.0)?", text):
        parts = [part for part in compact.groups() if part]
    elif re.fullmatch(r"[-/., \da-z]+", text) and not re.fullmatch(r"[\d ]+[.,]\d+|-.*", text):
        parts = re.findall(r"\d+|[a-z]{2,}|[a-ln-z]", text)  # the m of 2020m1 is a separator
    else:
        return None
    named = [part for part in parts if part in _MONTHS]
    digits = [part for part in parts if part.isdigit()]
    if len(parts) not in (2, 3) or len(named) > 1 or len(named) + len(digits) != len(parts):
        return None

    if len(parts) == 2:
        roles = "ym" if (len(parts[0]) == 4 and parts[0].isdigit()) or parts[1] in named else "my"
    elif len(digits[0]) == 4:
        roles = "ymd"
    elif named:
        roles = "mdy" if parts[0] in named else "dmy"
    else:
        roles = order
    given = dict(zip(roles, parts, strict=True))
    try:
        year = _year(given["y"], short=len(parts) == 3 or bool(named))
        month = _MONTHS.get(given["m"]) or int(given["m"])
        day = int(given["d"]) if "d" in given else calendar.monthrange(year, month)[1]
        return date(year, month, day) if max(map(len, digits)) <= 4 else None
    except (ValueError, OverflowError):
        return None


def _year(text: str, *, short: bool) -> int:
    """A year of two digits is the latest such year, up to the next one."""
    if len(text) == 2 and short:
        latest = date.today().year + 1
        return latest - (latest - int(text)) % 100
    if len(text) != 4 or (not 1700 <= int(text) <= 2999 and text != "9999"):
        raise ValueError(text)
    return int(text)


def readings(texts: list[str], order: str | None) -> dict[str, list[date | None]]:
    """The different ways to read a column, among those that read the most of it."""
    open_order = any(re.match(r"\D*\d\d?\D+\d\d?\D+\d", text) for text in texts)
    orders = [order] if order else ORDERS if open_order else ORDERS[:1]
    found = {order: [read_day(text, order) for text in texts] for order in orders}
    fewest = min(days.count(None) for days in found.values())
    best: dict[str, list[date | None]] = {}
    for name, days in found.items():
        if days.count(None) == fewest and days not in best.values():
            best[name] = days
    if "ymd" in best and len(best) > 1:
        # 15/01/20 can be read from either end, but taking days for years makes the dates leap.
        ymd = _travel(best["ymd"])
        other = min(_travel(days) for name, days in best.items() if name != "ymd")
        if ymd > 3 * other:
            del best["ymd"]
        elif other > 3 * ymd:
            return {"ymd": best["ymd"]}
    return best


def half_converted(texts: list[str], days: list[date | None]) -> bool:
    """Whether a spreadsheet has turned into dates just those texts that it could misread."""
    dated = [(day, bool(re.match(r"\d{4}", t))) for t, day in zip(texts, days, strict=True) if day]
    return (
        len({converted for _, converted in dated}) == 2
        and all((day.day <= 12) == converted for day, converted in dated)
        and _travel(days) > (max(dated)[0] - min(dated)[0]).days
    )


def _travel(days: list[date | None]) -> int:
    return sum(abs((after - before).days) for before, after in pairwise(filter(None, days)))
