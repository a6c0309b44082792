from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from actorq.dashboard import charts
from actorq.dashboard.graph_layout import HEIGHT, WIDTH, lay_out
from actorq.dashboard.history import Sample


def samples(done_at):
    return [Sample(at, {"done": done}) for at, done in done_at.items()]


def test_a_rate_is_never_negative_and_does_not_span_an_outage():
    assert charts.rates(samples({0: 0, 2: 10, 4: 6, 60: 900, 62: 902}), "done") == [[(2, 5), (4, 0)], [(62, 1)]]


def test_a_chart_leaves_a_gap_for_an_outage_and_gives_no_stale_figure():
    series = {"done": charts.levels(samples({0: 0, 2: 30, 60: 15, 62: 15}), "done")}
    fresh, stale = charts.chart(series, 0, 62), charts.chart(series, 0, 100)
    assert (fresh.top, fresh.lines[0].latest, stale.lines[0].latest) == (40, 15, None)
    assert stale.lines[0].stroke == "M0.00,100.00 2.00,25.00M60.00,62.50 62.00,62.50"


@given(st.lists(st.sets(st.integers(0, 12)), min_size=1, max_size=12))
def test_a_drawn_step_is_right_of_all_that_it_needs_and_covers_no_other(wanted):
    steps = [SimpleNamespace(id=n, needs=[need for need in needs if need < n]) for n, needs in enumerate(wanted)]
    layout = lay_out(steps)
    boxes = {box.job.id: box for box in layout.boxes}
    assert (len(boxes), len(layout.arrows)) == (len(steps), sum(len(step.needs) for step in steps))
    for box in layout.boxes:
        assert box.x + WIDTH <= layout.width and 0 <= box.y <= layout.height - HEIGHT
        assert all(boxes[need].x + WIDTH < box.x for need in box.job.needs)
        assert [other for other in layout.boxes if other.x == box.x and abs(other.y - box.y) < HEIGHT] == [box]
