import os
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from actorq import ConfigError, Discard, Permanent, Release, Retry, Retryable, exponential, fibonacci
from actorq.model.ids import new_id
from actorq.model.names import check_name, check_namespace, check_queue
from actorq.model.options import Options
from actorq.model.outcomes import find_outcome
from actorq.model.times import LONGEST, parse_duration

NOON = datetime(2030, 1, 1, 12, tzinfo=UTC)


def caused(error, cause):
    error.__cause__ = cause
    return error


def test_durations_are_read_with_or_without_units():
    expected = {"90": 90, " 1.5S ": 1.5, "5m": 300, "1h30m": 5400, "250ms": 0.25, "2d": 172800}
    assert {text: parse_duration("delay", text) for text in expected} == expected


@given(st.text("0123456789.-+e smhdnaif", max_size=12))
def test_any_text_is_a_duration_in_range_or_an_error_that_names_the_option(text):
    try:
        assert 0 <= parse_duration("--delay", text) <= LONGEST
    except ConfigError as error:
        assert "--delay" in str(error)


@pytest.mark.parametrize(
    ("check", "names"),
    [
        (check_queue, ["", "a b", "a\n", "é", "q" * 129, 7]),
        (check_namespace, ["", "amq", "a.b", 7]),
        (lambda name: check_name("job id", name), ["", "a\nb", "\x1b[2J", "é" * 101, "\ud800", 7]),
    ],
)
def test_unsafe_names_are_refused(check, names):
    assert check("mail-1") == "mail-1"
    for name in names:
        with pytest.raises(ConfigError):
            check(name)


def test_ids_are_version_7_uuids_that_threads_never_share():
    with ThreadPoolExecutor(4) as threads:
        batches = list(threads.map(lambda _: [new_id() for _ in range(10_000)], range(4)))
    assert len(set().union(*batches)) == 40_000
    assert (ids := [new_id() for _ in range(100)]) == sorted(ids)
    assert uuid.UUID(batches[0][0]).version == 7


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_does_not_repeat_its_parents_ids():
    new_id()
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        os.write(writing, new_id().encode())
        os._exit(0)
    os.waitpid(child, 0)
    assert uuid.UUID(os.read(reading, 36).decode()) != uuid.UUID(new_id())
    os.close(reading)
    os.close(writing)


def test_relative_options_count_from_the_enqueue_and_later_options_replace_earlier_ones():
    options = Options().updated({"delay": timedelta(minutes=1), "deadline": 90, "id": "x", "meta": {"a": 1}})
    job = options.make_job("add", b"{}", 1000.0, None)
    assert (job.id, job.due_at, job.deadline, job.meta) == ("x", 1060, 1090, b'{"a":1}')
    job = options.updated({"at": NOON, "deadline": NOON, "id": None}).make_job("add", b"{}", 1000.0, None)
    assert (job.id, job.due_at, job.deadline) == ("x", NOON.timestamp(), NOON.timestamp())


@pytest.mark.parametrize(
    ("options", "hint"),
    [
        ({"dealy": 1}, "Did you mean 'delay'"),
        *(({"delay": value}, "seconds or a timedelta") for value in ("5m", True, float("nan"), float("inf"))),
        ({"delay": 1, "at": NOON}, "not both"),
        ({"at": NOON.replace(tzinfo=None)}, "time zone"),
        ({"deadline": 0}, "more than zero"),
        ({"meta": [1]}, "mapping"),
        ({"meta": {"a": float("nan")}}, "NaN"),
        ({"meta": {"a": "x" * 70_000}}, "over the limit"),
    ],
)
def test_a_bad_option_gets_its_fix(options, hint):
    with pytest.raises(ConfigError, match=hint):
        Options().updated(options)


@pytest.mark.parametrize(
    ("backoff", "waits"),
    [
        (0, [0] * 6),
        (timedelta(seconds=2), [2] * 6),
        (exponential(jitter=False, cap=20), [1, 2, 4, 8, 16, 20]),
        (fibonacci(jitter=False), [1, 1, 2, 3, 5, 8]),
        (lambda attempt: attempt * 10, [10, 20, 30, 40, 50, 60]),
    ],
)
def test_a_backoff_gives_the_wait_after_each_attempt(backoff, waits):
    assert [Retry(backoff=backoff).wait_after(attempt) for attempt in range(1, 7)] == waits


@given(st.integers(11, 10**9))
def test_the_default_backoff_is_jittered_after_its_cap(attempt):
    assert 300 <= Retry().wait_after(attempt) <= 900


@pytest.mark.parametrize("options", [{"attempts": 0}, {"backoff": exponential}, {"backoff": "1s"}, {"on": "OSError"}])
def test_a_bad_retry_is_refused_where_it_is_made(options):
    with pytest.raises(ConfigError, match=next(iter(options))):
        Retry(**options)


@pytest.mark.parametrize("on", [OSError, [KeyError, OSError], lambda error: isinstance(error, OSError)])
def test_a_retryable_mark_does_not_overrule_the_choice_of_errors(on):
    errors = [OSError(), caused(Retryable(), OSError()), ValueError(), caused(Retryable(), ValueError())]
    assert list(map(Retry(on=on).covers, errors)) == [True, True, False, False]


@pytest.mark.parametrize("kind", [Retryable, Permanent, Discard, Release])
def test_a_mark_is_found_through_wrapping_unless_it_would_hide_a_failure(kind):
    mark = caused(kind(), Permanent())
    assert find_outcome(caused(RuntimeError(), caused(ValueError(), mark))) is mark
    assert find_outcome(ExceptionGroup("", [mark])) is mark
    assert find_outcome(ExceptionGroup("", [mark, ValueError()])) is None
    assert find_outcome(caused(circular := ValueError(), circular)) is None
