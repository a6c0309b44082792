import msgspec
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from actorq.wire import plain_json
from actorq.wire.codec import decode_job, encode, pack, unpack
from actorq.wire.messages import Message, Submit, Ticket, Turn, Unreadable, Wake

messages = st.lists(
    st.builds(Turn, st.binary(), st.integers(1, 2**32))
    | st.builds(Ticket, st.text(), st.integers(1, 9), st.floats(allow_nan=False))
)
json_values = st.recursive(st.none() | st.integers() | st.floats() | st.text(), st.lists, max_leaves=3)


@given(messages)
def test_messages_come_out_of_a_parcel_as_they_went_in(sent):
    assert unpack(pack(map(encode, sent)), "test") == sent


@given(st.binary() | st.binary().map(b"\x92\x01\x91".__add__))
@example(b"\x92\x01\xdd\xff\xff\xff\xff")
@example(b"\x92\x01" + b"\x91" * 100_000)
@example(b"[" * 100_000)
def test_any_bytes_give_messages_that_can_be_passed_on(body):
    found = unpack(body, "test") + plain_json.read(body, 0)
    assert all(isinstance(each, Message) for each in found)
    assert len(unpack(pack(map(encode, found)), "test")) == len(found)


def test_an_unknown_message_or_format_is_kept_whole_and_spoils_nothing_else():
    wake, strange = Wake("a", 1), encode([999, "new"])
    first, kept, last = unpack(pack([encode(wake), strange, encode([41, "a", 1, None, "a newer field"])]), "test")
    assert (first, kept.body, last) == (wake, pack([strange]), wake)
    [newer] = unpack(body := encode([2, {}]), "test")
    assert newer.body == body and "format 2" in newer.reason


def test_plain_json_keeps_every_digit_and_ignores_a_byte_order_mark():
    args = b'{"n": 123456789012345678901234567890, "x": 0.10000000000000000000001}'
    [submit] = plain_json.read(b'\xef\xbb\xbf {"task": "add", "delay": 5, "args": %s}\r\n' % args, 100)
    job = decode_job(submit.job)
    assert (job.task, job.args, job.due_at, job.queue) == ("add", args, 105, "")


@pytest.mark.parametrize(
    ("entry", "hint"),
    [
        ({}, "task"),
        ({"task": "add", "dealy": 1}, "dealy"),
        ({"task": "add", "args": [1]}, "args must be an object"),
        ({"task": "add", "at": "2030-01-01T00:00:00"}, "time zone"),
        ({"task": "add", "tracestate": "x" * 10_000}, "tracestate"),
    ],
)
def test_a_bad_entry_is_kept_with_its_reason_and_its_neighbour_goes_on(entry, hint):
    bad, good = plain_json.read(msgspec.json.encode([entry, {"task": "add"}]), 0)
    assert hint in bad.reason and msgspec.json.decode(bad.body) == entry
    assert isinstance(good, Submit)


@given(st.dictionaries(st.sampled_from(plain_json.PlainJob.__struct_fields__), json_values, max_size=2))
def test_any_json_object_is_one_job_or_one_unreadable_message(fields):
    [found] = plain_json.read(msgspec.json.encode({"task": "add"} | fields), 0)
    assert isinstance(found, Unreadable) or decode_job(found.job).task == fields.get("task", "add")
