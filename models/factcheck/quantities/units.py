"""Recognise units of measure and currencies by their spellings."""

import re
from functools import lru_cache
from typing import NamedTuple

from scipy import constants as si


class Unit(NamedTuple):
    """A unit of measure. `kind` is the physical dimension, such as "mass".

    Each kind has a base unit, such as grams for mass. `(value + offset) * size` converts a value to the base
    unit.
    """

    kind: str
    size: float = 1.0
    offset: float = 0.0


_MONTH = si.Julian_year / 12
_PER_HOUR = r"(?:per|an) hour"

# Conversion factors, as {kind of quantity: {unit's spellings: factor}}. A factor converts to the kind's base
# unit, such as grams for mass. The spellings are a regular expression, which ignores case except inside
# (?-i:...). Every spelling may take a plural "s".
_SIZES: dict[str, dict[str, float]] = {
    "share": {"%|percent|percentage|per cent|pct": 1},
    "percentage points": {"percentage point": 1, "basis point": 0.01},
    "speed": {
        "m/s|met(?:re|er)s? per second": 1,
        f"km/h|kph|kmh|(?:km|kilomet(?:re|er)s?) {_PER_HOUR}": si.kmh,
        f"mph|miles? {_PER_HOUR}": si.mph,
        "knot": si.knot,
    },
    "area": {
        "m2|m²|(?:sq|square) (?:m|met(?:re|er))": 1,
        "km2|km²|(?:sq|square) (?:km|kilomet(?:re|er))": 1e6,
        "(?:sq|square)[ -](?:ft|foot|feet)": si.foot**2,
        "(?:sq|square) mile": si.mile**2,
        "acre": si.acre,
        "ha|hectare": si.hectare,
    },
    "mass": {
        "g|gram": 1,
        "mg|milligram": 1e-3,
        "mcg|µg|μg|microgram": 1e-6,
        "kg|kilo|kilogram": 1e3,
        "ton|tonne": 1e6,
        "lb|pound": si.pound / si.gram,
        "oz|ounce": si.ounce / si.gram,
        "stone": si.stone / si.gram,
    },
    "length": {
        "m|met(?:re|er)": 1,
        "nm|nanomet(?:re|er)": 1e-9,
        "mm|millimet(?:re|er)": 1e-3,
        "cm|centimet(?:re|er)": 1e-2,
        "km|kilomet(?:re|er)": 1e3,
        "mi|mile": si.mile,
        "nautical mile": si.nautical_mile,
        "yd|yard": si.yard,
        "ft|foot|feet": si.foot,
        "inch|inches": si.inch,
    },
    "volume": {
        "l|lit(?:re|er)": 1,
        "ml|millilit(?:re|er)": 1e-3,
        "gal|gallon": si.gallon / si.liter,
        "quart": si.gallon / si.liter / 4,
        "pint": si.gallon / si.liter / 8,
        "cup": si.gallon / si.liter / 16,
        "tbsp|tablespoon": si.gallon / si.liter / 256,
        "tsp|teaspoon": si.gallon / si.liter / 768,
    },
    "data rate": {
        "kbps|kbit/s": 1,
        "mbps|mbit/s|(?-i:Mb)/s": 1e3,
        "gbps|gbit/s|(?-i:Gb)/s": 1e6,
        "(?-i:MB)/s": 8e3,
        "(?-i:GB)/s": 8e6,
    },
    "data": {"kb|kilobyte": 1, "mb|megabyte": 1e3, "gb|gigabyte": 1e6, "tb|terabyte": 1e9},
    "duration": {
        "second|sec": 1,
        "ms|millisecond": 1e-3,
        "minute|min": si.minute,
        "hour|hr|(?-i:h)": si.hour,
        "day": si.day,
        "week": si.week,
        "month": _MONTH,
        "year|yr": si.Julian_year,
        "decade": 10 * si.Julian_year,
    },
    "energy": {
        "(?-i:J)|joule": 1,
        "kj|kilojoule": 1e3,
        "kcal|(?:kilo)?calorie": 1e3 * si.calorie,
        "wh|watt[ -]hour": si.hour,
        "kwh|kilowatt[ -]hour": 1e3 * si.hour,
    },
    "power": {"(?-i:W)|watt": 1, "kw|kilowatt": 1e3, "(?-i:MW)|megawatt": 1e6, "hp|horsepower": si.hp},
    "voltage": {"(?-i:V)|volt": 1, "kv|kilovolt": 1e3},
    "current": {"amp|ampere": 1, "(?-i:mA)|milliamp": 1e-3},
    "frequency": {"hz|hertz": 1, "khz|kilohertz": 1e3, "mhz|megahertz": 1e6, "ghz|gigahertz": 1e9},
    "pressure": {"kpa": 1e3, "psi": si.psi, "mmhg": si.mmHg},
    "$": {r"\$|dollar|usd": 1},
    "£": {"£|gbp|pounds? sterling": 1},
    "€": {"€|euro|eur": 1},
    "¥": {"¥|yen|jpy": 1},
    "₹": {"₹|rupee|inr": 1},
}
_UNITS = {pattern: Unit(kind, size) for kind, sizes in _SIZES.items() for pattern, size in sizes.items()} | {
    "(?:° ?|degrees? )(?:c|celsius|centigrade)|celsius|(?-i:C)": Unit("temperature"),
    "(?:° ?|degrees? )(?:f|fahrenheit)|fahrenheit|(?-i:F)": Unit("temperature", 5 / 9, -32),
}
_SPELLINGS = [(re.compile(pattern, re.I), unit) for pattern, unit in _UNITS.items()]
_ANY = re.compile(rf"(?:{'|'.join(_UNITS)})s?", re.I)
_WORD_END = re.compile(r"(?<=\S)(?![\w'])")
_LONGEST = 24

CURRENCY_SIGNS = "$£€¥₹"


@lru_cache(maxsize=4096)
def unit_named(name: str) -> Unit | None:
    """Return the unit with this spelling, or None.

    The exact spelling is tried before a plural s is removed, so "ms" is milliseconds and not metres.
    """
    forms = (name, name[:-1]) if name[-1:] in ("s", "S") and name.lower() != "has" else (name,)
    return next((unit for form in forms for pattern, unit in _SPELLINGS if pattern.fullmatch(form)), None)


def unit_at(text: str, start: int) -> tuple[Unit, int] | None:
    """Return the unit written at offset `start` and the offset where it ends, or None if there is no unit.

    The longest spelling wins, so "miles per hour" is not read as "miles".
    """
    if not _ANY.match(text, start):
        return None
    ends = [end.start() for end in _WORD_END.finditer(text, start + 1, start + _LONGEST + 1)]
    named = ((unit_named(text[start:end]), end) for end in reversed(ends))
    return next(((unit, end) for unit, end in named if unit), None)
