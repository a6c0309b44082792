from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from actorq.scripts import BadScript, Header, parse_script

FORMS = {
    "front matter": "---\nretries: 2\nenv:\n CITY: Oslo\n----\nwork",
    "shell": "# config\n## retries: 2\n# env:\n#  CITY: Oslo # a comment\n\nwork",
    "lines": "/// config\n// retries: 2\n/// env:\n//  CITY: 'Oslo' // a comment\n\nwork",
    "block": '/** config retries: 2\n * env:\n *  CITY: "Oslo" // */ does not end it\n *\n */\nwork',
    "sql": "--- config\n-- retry: 2\n---- env:\n--  CITY: Oslo\n\nwork",
}


def header(*lines):
    return parse_script("# config\n" + "".join(f"# {line}\n" for line in lines))[0]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("before", ["", "#!/bin/sh\n"])
def test_each_form_gives_the_settings_and_a_body_whose_lines_keep_their_numbers(form, before):
    settings, body = parse_script(before + FORMS[form])
    assert settings == Header(retries=2, env={"CITY": "Oslo"})
    assert body == before + "\n" * 5 + "work"


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# configure\n# retries: 3\ndate",
        "cat <<END\n---\nretries: 3\n---\nEND",
        "cat <<END\n# config\n# made by a script\nEND",
        '--- schedule: "@every 30s"\n\nSELECT 1;',
        "-----\n-- A title\n-----\nSELECT 1;",
        "/** config loader */\nwork()",
    ],
)
def test_what_only_looks_like_a_header_is_left_in_the_body(text):
    assert parse_script(text) == (Header(), text)


def test_the_first_header_counts_and_nothing_around_it_is_lost():
    settings, body = parse_script("set -e\n# config\n# retries: 1\n\n# config\n# retries: 2")
    assert (settings.retries, body) == (1, "set -e\n\n\n\n# config\n# retries: 2")
    assert parse_script("-- config\n-- retries: 1\n--job\nSELECT 1")[1] == "\n\n--job\nSELECT 1"
    assert parse_script("/** config\n * retries: 1\n */ work()")[1] == "\n\n work()"


def test_without_a_header_there_is_no_schedule_no_retry_and_a_minute_to_run():
    settings = header()
    assert (settings.schedule, settings.retries, settings.timeout, settings.max_runs) == (None, 0, 60, 0)


@pytest.mark.parametrize(
    ("written", "expression"),
    [
        ("@every 90s", "@every 90s"),
        ("@daily # at night", "@daily"),
        ("*/5 * * * *", "*/5 * * * *"),
        ('"30 */10 * * * *"  // six an hour', "30 */10 * * * *"),
        ("CRON_TZ=Europe/Oslo 0 9 * * mon", "CRON_TZ=Europe/Oslo 0 9 * * mon"),
    ],
)
def test_a_schedule_may_be_written_as_go_job_allows(written, expression):
    assert header(f"schedule: {written}").schedule.expression == expression


@pytest.mark.parametrize(
    ("written", "timeout"), [("45", 45), ("7_200", 7200), ("2m10s", 130), ("250ms", 0.25), ("0", 60), ("-1s", 60)]
)
def test_a_timeout_is_seconds_or_a_duration(written, timeout):
    assert header(f"timeout: {written}").timeout == timeout


def test_switches_override_the_keys_that_they_limit():
    assert header("no_timeout: true", "timeout: 5").timeout is None
    assert header("exit_on_error: true", "retries: 5").retries == 0
    assert header("run_once: true", "max_runs: 5").run_once
    assert header("run_once: false", "max_runs: 5").max_runs == 5
    assert not header("transaction: true", "metadata:", " transaction: false").transaction
    assert header("deadline: 2030-01-31T18:00:00Z").deadline == datetime(2030, 1, 31, 18, tzinfo=UTC)


def test_env_keeps_its_values_as_they_were_typed_and_metadata_is_free():
    settings = header("env:", " A: 007", " B: no", " C: 1.10", ' D: "a//b"', " E:", "metadata:", " x: [1, {y: 2}]")
    assert settings.env == {"A": "007", "B": "no", "C": "1.10", "D": "a//b", "E": ""}
    assert settings.metadata == {"x": [1, {"y": 2}]}
    assert "007" not in repr(settings)


@pytest.mark.parametrize(
    ("lines", "line", "complaint"),
    [
        (["timout: 5"], 2, "Did you mean 'timeout'"),
        (["debug: true", "retries: -1"], 3, "whole number"),
        (["retry: 1", "retries: 1"], 3, "Keep one"),
        (["debug: true", "debug: false"], 3, "twice"),
        (["timeout: 1d"], 2, "such as 250ms"),
        (["debug: maybe"], 2, "true or false"),
        (["deadline: 2030-01-01"], 2, "with its offset"),
        (["debug: true", "schedule: 61 * * * *"], 3, "no minute '61'"),
        (["debug: true", "Backs the shop up.", "retries: 1"], 3, "end the header with a blank line"),
        (["env: hunter2"], 2, "keys with values"),
        (["env:", " A: [hunter2]"], 3, "in quotes"),
        (["env:", " A: *hunter2"], 3, "in quotes"),
        (["env:", " A: !hunter2"], 3, "in quotes"),
        (["env:", ' A: "hunter2', "debug: true"], 3, "not valid YAML"),
        (["env:", "\tA: hunter2"], 3, "indent with spaces"),
        (["metadata:", " use_env: 2"], 3, "true or false"),
        (["metadata:", " x: !!python/object:os.system hunter2"], 3, "in quotes"),
    ],
)
def test_a_bad_header_names_the_line_and_the_fix_but_no_secret(lines, line, complaint):
    with pytest.raises(BadScript, match=complaint) as caught:
        header(*lines)
    assert caught.value.line == line
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("text", ["---\nretries: 1\ndate", "/** config\n * retries: 1 */\nwork()"])
def test_a_header_that_never_ends_is_refused(text):
    with pytest.raises(BadScript, match=r"line 1: .* never ends"):
        parse_script(text)


@given(st.lists(st.sampled_from(["---", "# config", "/** config", " */", "# env:", "#  A: b", "retry: 1", "", "#"])))
def test_any_text_is_refused_or_keeps_its_count_of_lines(lines):
    text = "\n".join(lines)
    try:
        assert parse_script(text)[1].count("\n") == text.count("\n")
    except BadScript as error:
        assert 1 <= error.line <= len(lines)


@pytest.mark.parametrize(
    ("text", "key", "line"),
    [
        ("# config\n# retries: 1\n\n# env:\n#   CITY: Oslo\nwork", "env", 4),
        ("# config\n\n# retry: 1\nwork", "retry", 3),
        ("// config\n// retries: 1\n \n\n// Where it runs\n// env: {CITY: Oslo}\nwork", "env", 6),
        ("-- config\n-- env:\n--   A: 1\n\n--   CITY: Oslo\nwork", "CITY", 5),
        ("# config\n# env:\n\n#   CITY: Oslo\nwork", "CITY", 4),
        ("-- config\n-- retries: 1\n# timeout: 5\nwork", "timeout", 3),
        ("/** config\n * retries: 1\n */\n// timeout: 5\nwork", "timeout", 4),
    ],
)
def test_a_setting_that_is_cut_off_from_the_header_is_refused_with_its_line(text, key, line):
    with pytest.raises(BadScript, match=f"{key} looks like a setting, but the header has ended") as refusal:
        parse_script(text)
    assert refusal.value.line == line


@pytest.mark.parametrize(
    "after",
    ["\n# Note: it is slow.\n#   step: one\nwork", "\nwork\n# timeout: 5", "\n# Author: Ada\n# https://a.example"],
)
def test_comments_after_the_header_are_left_alone(after):
    assert parse_script(f"# config\n# env:\n#   A: b\n{after}")[0] == Header(env={"A": "b"})
