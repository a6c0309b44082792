import pytest

from actorq.cli.output import print_table


@pytest.mark.parametrize(
    ("screen", "expected"),
    [(None, [f"a   1,000  {'x' * 60}"]), (60, [f"a   1,000  {'x' * 48}…"]), (30, ["a   1,000", f"    {'x' * 25}…"])],
)
def test_a_long_last_column_is_whole_in_a_pipe_and_fitted_to_a_terminal(capsys, monkeypatch, screen, expected):
    monkeypatch.setattr("actorq.cli.output.terminal_width", lambda: screen)
    print_table([("a", 1000, "x" * 60)], ["id", "count", "detail"])
    assert capsys.readouterr().out.splitlines() == ["id  count  detail", *expected]


def test_an_empty_last_column_stays_empty_in_a_narrow_terminal(capsys, monkeypatch):
    monkeypatch.setattr("actorq.cli.output.terminal_width", lambda: 10)
    print_table([("default (paused)", "")], ["queue", "oldest"])
    assert capsys.readouterr().out.splitlines() == ["queue", "    oldest", "default (paused)"]
