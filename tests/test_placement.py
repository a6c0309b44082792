"""Order, fairness and priority on real processes."""

from tests.apps import placed


def test_a_worker_that_exits_when_empty_runs_all_that_is_held_back_by_priority_and_in_order(fleet):
    app = fleet.use(placed.app)
    fleet.actors()
    placed.plain.options(priority=-1).enqueue_sync("low")
    app.enqueue_many_sync(task.bind(f"{task.name} {n}") for task in (placed.plain, placed.ordered) for n in range(150))
    app.enqueue_many_sync(placed.fair.bind("fair") for _ in range(50))
    placed.plain.options(priority=1).enqueue_sync("urgent")
    fleet.await_counts(ready=203, waiting=149)

    worker = fleet.start("worker", "tests.apps.placed:app", "--exit-when-empty", "--concurrency=1")
    worker.wait_until(lambda: not worker.running, "exit")

    notes = (fleet.folder / "notes").read_text().splitlines()
    assert len(notes) == 352
    assert notes.index("urgent") < notes.index("plain 1") < notes.index("plain 149") < notes.index("low")
    assert [each for each in notes if each.startswith("ordered")] == [f"ordered {n}" for n in range(150)]
    assert app.lines_sync() == app.tenants_sync() == []
