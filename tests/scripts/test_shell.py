import logging
import os
import sys
from datetime import UTC, datetime, timedelta

import psutil
import pytest

from actorq import Discard, Permanent
from actorq.scripts import ScriptFailed, ShellEngine
from actorq.scripts.process import OUTPUT_BYTES
from tests.support.processes import all_end, await_pids, cancel_once


def variables(output):
    return dict(line.partition("=")[::2] for line in output.splitlines())


def test_the_result_is_the_output_and_a_failure_has_the_code_and_both_streams(run):
    assert run("a.sh", "echo hello; echo aside >&2") == "hello\n"
    with pytest.raises(ScriptFailed, match=r"a.sh exited with code 3.\nstdout: out\nstderr: err"):
        run("a.sh", "echo out; echo err >&2; exit 3")
    with pytest.raises(ScriptFailed, match="signal 9"):
        run("a.sh", "kill -9 $$")


@pytest.mark.parametrize("start", ["", "\ufeff"])
@pytest.mark.parametrize("line_break", ["\n", "\r\n"])
def test_a_bom_crlf_and_a_capital_ending_change_nothing(run, tmp_path, start, line_break):
    lines = [
        "#!/usr/bin/env bash",
        "# config",
        "# env:",
        "#  CITY: Tromsø",
        '[[ $CITY ]] && echo "$CITY $0 $LINENO"',
        "",
    ]
    assert run("A.SH", start + line_break.join(lines)) == f"Tromsø {tmp_path}/A.SH 5\n"


def test_the_shebang_picks_the_interpreter_and_its_arguments(run, tmp_path):
    assert run("a.sh", f"#!{sys.executable}\n// config\n// retries: 1\nprint(6 * 7)") == "42\n"
    assert run("a.sh", "#!/elsewhere/bash\n# config\n# retries: 1\necho $BASH_SOURCE") == f"{tmp_path}/a.sh\n"
    assert run("a.bash", "echo {1..3}") == "1 2 3\n"
    with pytest.raises(ScriptFailed, match="code 1"):
        run("a.sh", "#!/bin/sh -e\nfalse\necho on")
    with pytest.raises(ScriptFailed, match=r"needs /bin/no-such-shell.* Install it"):
        run("a.sh", "#!/bin/no-such-shell\n")


def test_a_long_body_runs_even_if_it_takes_over_low_descriptors(run):
    padding = "# padding\n" * 20_000
    assert run("a.sh", f"---\nretries: 1\n---\nexec 3>&1 4>&1 5>&1 6>&1 7>&1 8>&1 9>&1\n{padding}echo end") == "end\n"


def test_a_long_body_runs_on_a_python_built_without_memfd_create(run, monkeypatch):
    monkeypatch.delattr(os, "memfd_create", raising=False)
    assert run("a.sh", "---\nretries: 1\n---\n" + "# padding\n" * 20_000 + "echo end") == "end\n"


def test_the_engine_sets_the_shell_the_folder_and_more_variables(run, tmp_path):
    engine = ShellEngine(["bash", "-u"], directory=tmp_path, env={"A": "engine", "B": "engine"})
    assert (
        run("a.sh", "# config\n# env:\n#  B: header\necho $A $B $PWD {1..2}", engine)
        == f"engine header {tmp_path} 1 2\n"
    )


@pytest.mark.parametrize("env", ["", "# env:\n#  A: b\n"])
@pytest.mark.parametrize("use_env", [False, True])
def test_the_environment_has_the_basics_the_rest_on_request_and_never_our_credentials(run, monkeypatch, env, use_env):
    ours = {"ACTORQ_STORE": "postgresql://a:hunter2@db/", "BROKER": "amqps://a:hunter2@mq/"}
    for name, value in {**ours, "OTEL_EXPORTER_OTLP_HEADERS": "a=hunter2", "COLOUR": "red"}.items():
        monkeypatch.setenv(name, value)
    script = f"# config\n{env}# metadata:\n#  use_env: {use_env}\n"
    script += 'echo "PATH=$PATH"; echo "COLOUR=$COLOUR"; echo "OURS=$ACTORQ_STORE$BROKER$OTEL_EXPORTER_OTLP_HEADERS"'
    assert variables(run("a.sh", script)) == {"PATH": os.environ["PATH"], "COLOUR": "red" * use_env, "OURS": ""}


def test_parameters_stay_data_under_their_prefix(run):
    given = {"PATH": "/nowhere", "script": "$(echo ran); `x`", "n": 2**70, "env": {"A": [None]}, "fixed": "theirs"}
    seen = variables(run("a.sh", "# config\n# env:\n#  PARAM_fixed: ours\nenv", **given))
    assert (seen["PATH"], seen["PARAM_PATH"], seen["PARAM_fixed"]) == (os.environ["PATH"], "/nowhere", "ours")
    assert (seen["PARAM_script"], seen["PARAM_n"], seen["PARAM_env"]) == (given["script"], str(2**70), '{"A":[null]}')


@pytest.mark.parametrize(
    ("name", "size", "complaint"), [("a=b", 0, "cannot name"), ("a", 0, "NUL"), ("a", 4e6, "large")]
)
def test_a_parameter_that_no_variable_can_hold_fails_for_good(run, name, size, complaint):
    with pytest.raises(Permanent, match=complaint):
        run("a.sh", "true", **{name: "x" * int(size) or "\0"})


def test_only_the_end_of_a_flood_of_output_is_kept(run):
    output = run("a.sh", r"head -c 20000000 /dev/zero | tr '\0' x; printf '\377end'")
    assert output.startswith("[about 19,967,236 bytes left out]") and output.endswith("x\ufffdend")
    assert len(output) < OUTPUT_BYTES + 100


def test_secrets_are_masked_in_results_errors_and_logs(run, caplog):
    caplog.set_level(logging.INFO)
    script = "# config\n# debug: true\n# public: [DB]\n# env:\n#  MAILER: hunter2\n#  DB: pg://me:swordfish@db\n"
    script += "echo $MAILER $DB"
    assert run("a.sh", script) == "*** pg://me:***@db\n"
    with pytest.raises(ScriptFailed) as caught:
        run("a.sh", script + "; false")
    assert "+ echo *** pg://me:***@db" in caplog.text
    assert not any(secret in f"{caught.value}{caplog.text}" for secret in ("hunter2", "swordfish"))


def test_a_switch_is_no_secret_and_half_a_secret_is_still_one(run):
    header = "# config\n# env:\n#  USE_AUTH: true\n#  KEY: hunter2\n"
    assert run("a.sh", f"{header}echo $USE_AUTH") == "true\n"
    assert "ter2" not in run("a.sh", f"{header}printf $KEY; printf %{OUTPUT_BYTES - 4}s")


def test_logs_keep_little_of_the_output_unless_debug_is_on(run, caplog):
    caplog.set_level(logging.INFO)
    run("a.sh", "seq 1000")
    run("a.sh", "# config\n# debug: true\nseq 1000")
    assert [("\n500\n" in message, "\n1000" in message) for message in caplog.messages] == [(False, True), (True, True)]


@pytest.mark.parametrize("has_pidfd", [True, False])
def test_a_cancel_kills_the_whole_group_and_leaks_no_descriptor(load, tmp_path, monkeypatch, has_pidfd):
    if not has_pidfd:
        monkeypatch.delattr(os, "pidfd_open", raising=False)
    script = load("a.sh", 'trap "" TERM; sleep 600 & echo $$ $! > "$PARAM_pids"; wait')
    before = psutil.Process().num_fds()
    assert all_end(cancel_once(lambda: await_pids(tmp_path / "pids"), script.run({"pids": f"{tmp_path}/pids"})))
    assert psutil.Process().num_fds() <= before


def test_what_a_script_leaves_in_the_background_ends_with_it(run):
    assert all_end([int(run("a.sh", "sleep 600 & echo $!"))])


def test_a_deadline_stops_a_running_script_and_keeps_a_later_one_from_starting(run, tmp_path):
    with pytest.raises(Discard, match="has passed"):
        run("a.sh", f"# config\n# deadline: 2020-01-01T00:00:00Z\ntouch {tmp_path}/ran")
    assert not (tmp_path / "ran").exists()
    with pytest.raises(Permanent, match="ran past the deadline"):
        run("a.sh", f"# config\n# deadline: {(datetime.now(UTC) + timedelta(seconds=1.5)).isoformat()}\nsleep 600")
