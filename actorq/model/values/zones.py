"""What the offset in a time's text leaves out: its zone, and which pass of a repeated hour it is."""

import contextlib
import datetime as dt
import importlib
import re
import zoneinfo
from typing import Any

from actorq.model.values.refusals import Refused, class_key

# dateutil would take any other name for the path of a file to read.
_ZONE_NAME = re.compile(r"[\w+-]+(/[\w+-]+)*")


def zone_details(value: dt.datetime | dt.time) -> list[Any]:
    """The arguments that `with_zone` needs to give this value again."""
    zone = None if value.tzinfo is dt.UTC or value.tzinfo is None else _describe(value.tzinfo)
    return [zone, value.fold] if zone or value.fold else []


def with_zone(value: Any, zone: Any = None, fold: int = 0) -> Any:
    if zone is not None:
        with contextlib.suppress(ImportError):  # A reader that lacks the zone's library still has the offset.
            value = value.replace(tzinfo=_load(zone))
    return value.replace(fold=1) if fold else value


def _describe(zone: Any) -> Any:
    """A zone as JSON. None if its offset says it all."""
    library = class_key(type(zone)).partition(".")[0]
    if isinstance(zone, zoneinfo.ZoneInfo) and zone.key:
        return zone.key
    if isinstance(zone, dt.timezone):
        offset, name = zone.utcoffset(None), zone.tzname(None)
        is_usual = name == dt.timezone(offset).tzname(None) and not offset.total_seconds() % 60
        return None if is_usual else [offset.total_seconds(), name]
    if library == "pytz" and zone.zone:
        # pytz has an object for each offset of a zone, and its pickle says which this is.
        return {"pytz": list(zone.__reduce__()[1]) or [zone.zone]}
    if library == "dateutil":
        name = getattr(zone, "_filename", "").rpartition("zoneinfo/")[2]
        if _ZONE_NAME.fullmatch(name):
            return {"dateutil": name}
        if type(zone).__name__ == "tzlocal" or name == "/etc/localtime":
            return None  # The reader's own local zone may be another.
    if zone.utcoffset(None) is None:
        raise Refused(
            f"has a time zone of type {type(zone).__name__}, whose rules cannot be sent",
            "Convert it with .astimezone(ZoneInfo(...)).",
        )
    return None


def _load(zone: Any) -> Any:
    if isinstance(zone, str):
        return zoneinfo.ZoneInfo(zone)
    if isinstance(zone, list):
        return dt.timezone(dt.timedelta(seconds=zone[0]), zone[1])
    if "pytz" in zone:
        return importlib.import_module("pytz.tzinfo").unpickler(*zone["pytz"])
    name = zone["dateutil"]
    if not _ZONE_NAME.fullmatch(name) or (found := importlib.import_module("dateutil.tz").gettz(name)) is None:
        raise LookupError("No such time zone")
    return found
