from actorq.actors.dispatcher.overdue import PAGE, RESEND_DELAY
from actorq.wire.addresses import SCHEDULER
from actorq.wire.messages import Submit, Ticket, Wake
from tests.support.driver import START
from tests.support.ledger import Ledger, job


def delayed(**delays):
    ledger = Ledger()
    ledger.step(*(Submit(job(name, due_at=START + delay)) for name, delay in delays.items()))
    ledger.take(SCHEDULER)
    return ledger


def test_a_job_whose_ticket_does_not_come_back_gets_another():
    ledger = delayed(woken=10, stuck=10, later=100)
    ledger.advance(10)
    ledger.step(Wake("woken", 1))

    ledger.advance(RESEND_DELAY - 0.1)
    assert ledger.take(SCHEDULER) == []
    ledger.advance(0.2)
    assert ledger.take(SCHEDULER) == [Ticket("stuck", 1, START + 10)]

    ledger.step(Wake("stuck", 1), Wake("stuck", 1))
    assert len(ledger.turns()) == 2
    ledger.advance(91)
    assert ledger.take(SCHEDULER) == [Ticket("later", 1, START + 100)]


def test_a_scheduler_that_is_away_for_a_day_gets_few_tickets():
    ledger = delayed(a=1)
    ledger.advance(24 * 3600)
    assert len(ledger.take(SCHEDULER)) == 15


def test_more_than_a_page_of_overdue_jobs_each_get_one():
    ledger = delayed(**{str(number): 1 for number in range(PAGE + 1)})
    ledger.advance(1 + RESEND_DELAY)
    assert len({ticket.id for ticket in ledger.take(SCHEDULER)}) == PAGE + 1
