import traceback

import pytest

from actorq import Permanent, Retryable
from actorq.scripts import BadScript, Engine, ScriptFailed, ShellEngine

METADATA = "---\nmetadata:\n  crm: {login: [swordfish]}\n---\n"


class Careless(Engine):
    name = "careless"
    extensions = (".txt",)

    async def run(self, script, parameters):
        if fail := parameters.get("fail"):
            fail(script.header.metadata["crm"]["login"][0])
        return script.header.metadata


@pytest.mark.parametrize(
    ("name", "value", "public", "shown"),
    [
        ("STRIPE", "sk_live_4eC39", "", "***"),
        ("LOGIN", "swordfish", "", "***"),
        ("CODE", "482913", "", "***"),
        ("PEM", r'"first line\n  second line"', "", "*** ***"),
        ("PASS", "abcd", "", "***"),
        ("DB_PASS", "x7", "", "***"),
        ("CARD_PIN", "4821", "", "***"),
        ("URL", "postgres://me:pw@db", "URL", "postgres://me:***@db"),
        ("MAX_TOKENS", "100", "", "100"),
        ("USE_KEY", "1", "", "1"),
        ("CITY", "Oslo", "", "Oslo"),
        ("PORT", "8080", "", "8080"),
        ("REGION", "eu-north-1", "REGION", "eu-north-1"),
        ("SORT_KEY", "created", "SORT_KEY", "created"),
    ],
)
def test_a_value_in_the_header_is_masked_unless_it_is_ordinary_or_public(run, name, value, public, shown):
    script = f"# config\n# public: [{public}]\n# env:\n#  {name}: {value}\necho ${name}"
    assert run("a.sh", script) == f"{shown}\n"


def test_a_short_secret_is_not_masked_inside_other_words(run):
    assert run("a.sh", "# config\n# env:\n#  PASS: ab\necho about=$PASS") == "about=***\n"


def test_a_secret_is_masked_when_a_trace_or_json_has_escaped_it(run):
    header = "# config\n# debug: true\n# env:\n#  PASS: hunter2'a\"b\\c\n"
    with pytest.raises(ScriptFailed, match=r"\+ false '\*\*\*'$"):
        run("a.bash", f'{header}false "$PASS"')
    assert run("a.bash", header + """cat <<'JSON'\n"hunter2'a\\"b\\\\c"\nJSON""") == '"***"\n'


def test_public_must_be_a_list(load):
    with pytest.raises(BadScript, match="line 2: public must be a list"):
        load("a.sh", "# config\n# public: true")


def test_metadata_that_holds_itself_is_refused(load):
    with pytest.raises(BadScript, match="aliases repeat too much"):
        load("a.sh", "# config\n# metadata:\n#  a: &a [*a]")


def test_variables_from_elsewhere_are_masked_by_their_names(run):
    engine = ShellEngine(env={"API_KEY": "hunter2", "REGION": "eu-north-1"})
    assert run("a.sh", "echo $API_KEY $REGION", engine) == "*** eu-north-1\n"


def test_the_result_of_any_engine_is_masked(run):
    assert run("a.txt", METADATA, Careless()) == {"crm": {"login": ["***"]}}


def plainly(secret):
    raise ValueError(f"bad login {secret}")


def for_good(secret):
    raise Permanent(f"bad login {secret}")


def in_a_cause(secret):
    raise Retryable("bad login", after=5) from ValueError(secret)


@pytest.mark.parametrize(("fail", "kind"), [(plainly, ScriptFailed), (for_good, Permanent), (in_a_cause, Retryable)])
def test_the_error_of_any_engine_is_masked_and_keeps_its_outcome(run, fail, kind):
    with pytest.raises(kind, match="bad login") as caught:
        run("a.txt", METADATA, Careless(), fail=fail)
    assert "swordfish" not in "".join(traceback.format_exception(caught.value))
