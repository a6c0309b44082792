from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from actorq.model.cron import parse_schedule
from actorq.model.errors import ConfigError
from actorq.model.times import parse_go_duration

FRIDAY = "2027-01-01T00:00:00Z"


def ticks(expression, after, count, zone=UTC):
    schedule, instant, found = parse_schedule(expression, zone), datetime.fromisoformat(after).timestamp(), []
    for _ in range(count):
        instant = schedule.next_after(instant)
        found.append(datetime.fromtimestamp(instant, schedule.zone).isoformat())
    return found


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("* * * * *", "01-01T00:01:00 01-01T00:02:00"),
        ("30 */10 * * * *", "01-01T00:00:30 01-01T00:10:30"),
        ("50/5 ? * * ?", "01-01T00:50:00 01-01T00:55:00 01-01T01:50:00"),
        ("0 9-17/4,23 * * *", "01-01T09:00:00 01-01T13:00:00 01-01T17:00:00 01-01T23:00:00"),
        ("0 0 31 Feb-APR *", "03-31T00:00:00"),
        ("0 0 * * 7", "01-03T00:00:00 01-10T00:00:00"),
        ("0 0 * * 6-7", "01-02T00:00:00 01-03T00:00:00 01-09T00:00:00"),
        ("0 0 * * 5/2", "01-08T00:00:00"),
        ("0 0 5 * sun", "01-03T00:00:00 01-05T00:00:00 01-10T00:00:00"),
        ("0 0 */2 * mon", "01-03T00:00:00 01-04T00:00:00 01-05T00:00:00"),
        ("0 0 30 2 mon", "02-01T00:00:00"),
        ("@monthly", "02-01T00:00:00"),
        ("@weekly", "01-03T00:00:00"),
        ("@daily", "01-02T00:00:00"),
        (" @midnight\t", "01-02T00:00:00"),
        ("@hourly", "01-01T01:00:00"),
        ("@every 2m10s", "01-01T00:02:10 01-01T00:04:20"),
        ("@every 2.9s", "01-01T00:00:02"),
        ("@every 250ms", "01-01T00:00:01"),
    ],
)
def test_an_expression_gives_its_ticks_in_utc(expression, expected):
    wanted = [f"2027-{each}+00:00" for each in expected.split()]
    assert ticks(expression, FRIDAY, len(wanted)) == wanted


def test_rare_dates_are_found():
    assert ticks("@yearly", FRIDAY, 1) == ticks("@annually", FRIDAY, 1) == ["2028-01-01T00:00:00+00:00"]
    assert ticks("0 0 29 2 *", "2096-03-01T00:00:00Z", 1) == ["2104-02-29T00:00:00+00:00"]


@pytest.mark.parametrize("prefix", ["CRON_TZ", "TZ"])
def test_a_zone_in_the_expression_beats_the_default(prefix):
    found = ticks(f"{prefix}=Europe/Oslo 0 9 * * *", FRIDAY, 1, ZoneInfo("Asia/Tokyo"))
    assert found == ["2027-01-01T09:00:00+01:00"]


def test_in_a_repeated_hour_an_hourly_job_fires_twice_and_a_daily_job_once():
    helsinki, start = ZoneInfo("Europe/Helsinki"), "2027-10-31T03:00:00+03:00"
    assert ticks("30 * * * *", start, 3, helsinki) == [
        "2027-10-31T03:30:00+03:00",
        "2027-10-31T03:30:00+02:00",
        "2027-10-31T04:30:00+02:00",
    ]
    assert ticks("30 3 * * *", start, 2, helsinki) == ["2027-10-31T03:30:00+03:00", "2027-11-01T03:30:00+02:00"]


def test_a_time_that_the_clock_skips_fires_once_right_after_the_gap():
    chicago, start = ZoneInfo("America/Chicago"), "2027-03-12T00:00:00-06:00"
    assert ticks("0 0 * * MON-FRI", start, 1, chicago) == ["2027-03-15T00:00:00-05:00"]
    assert ticks("30 2 * * *", start, 4, chicago)[2:] == ["2027-03-14T03:00:00-05:00", "2027-03-15T02:30:00-05:00"]


ZONE_CHANGES = [
    ("Europe/Helsinki", "2027-10-31T01:00Z"),
    ("America/Chicago", "2027-03-14T08:00Z"),
    ("Australia/Lord_Howe", "2027-04-03T15:00Z"),
    ("Australia/Lord_Howe", "2027-10-02T15:30Z"),
    ("America/Havana", "2027-03-14T05:00Z"),
    ("America/Havana", "2027-11-07T05:00Z"),
]


@given(
    st.sampled_from(ZONE_CHANGES),
    st.sets(st.sampled_from([0, 15, 30, 45]), min_size=1),
    st.none() | st.sets(st.integers(0, 4), min_size=1),
    st.floats(-7200, 7200),
)
def test_ticks_are_those_of_a_daemon_that_watches_the_clock(change, minutes, hours, offset):
    zone, middle = ZoneInfo(change[0]), int(datetime.fromisoformat(change[1]).timestamp())

    def due(reading):
        return reading // 60 % 60 in minutes and (hours is None or reading // 3600 % 24 in hours)

    fired, latest = [], None
    for instant in range(middle - 86400, middle + 2 * 86400, 900):
        reading = instant + int(datetime.fromtimestamp(instant, zone).utcoffset().total_seconds())
        unseen = range(latest + 900, reading + 1, 900) if hours and latest else [reading]
        latest = max(reading, latest or 0)
        if any(map(due, unseen)):
            fired.append(instant)
    fields = [",".join(map(str, values or "*")) for values in (minutes, hours)]
    schedule = parse_schedule(f"{fields[0]} {fields[1]} * * *", zone)
    assert schedule.next_after(middle + offset) == min(tick for tick in fired if tick > middle + offset)


@pytest.mark.parametrize(
    ("expression", "complaint"),
    [
        ("", "five fields, not 0"),
        ("* * * *", "five fields, not 4"),
        ("* * * * * * *", "five fields, not 7"),
        ("60 * * * *", "no minute '60'. Use 0 to 59"),
        ("* * * * 8", "Use 0 to 7, or sun to sat"),
        ("* * 0 * *", "no day '0'"),
        ("*/0 * * * *", "step of 0"),
        ("* 22-2 * * *", "as in 22-23,0-2"),
        ("* * L * *", "no day 'l'"),
        ("* * 15W * *", "no day '15w'"),
        ("* * * * 5#3", "cannot be a weekday"),
        ("1,,2 * * * *", "cannot be a minute"),
        ("0 0 30 2 *", "never run"),
        ("@dayly", "Did you mean '@daily'"),
        ("@every", "duration such as"),
        ("@every 1d", "24h"),
        ("@every -5s", "more than zero"),
        ("CRON_TZ=Europe/Olso @daily", "Did you mean 'Europe/Oslo'"),
        ("TZ=Europe @daily", "not a known time zone"),
        ("TZ= @daily", "not a known time zone"),
        (None, "is text"),
    ],
)
def test_a_bad_expression_is_refused_with_its_fix(expression, complaint):
    with pytest.raises(ConfigError, match=complaint):
        parse_schedule(expression)


@given(st.lists(st.text("*?/-,0127 sun", max_size=4), min_size=5, max_size=6))
def test_any_text_is_refused_or_has_a_later_tick(fields):
    try:
        schedule = parse_schedule(" ".join(fields))
    except ConfigError as error:
        assert "In the cron expression" in str(error)
    else:
        assert schedule.next_after(1.8e9) > 1.8e9


@pytest.mark.parametrize(
    ("text", "length"), [("250ms", 0.25), ("1.5h", 5400), ("+2m10s", 130), ("-.5s", -0.5), ("3µs", 3e-6), ("0", 0)]
)
def test_go_durations_are_read_exactly(text, length):
    assert parse_go_duration("timeout", text) == length
