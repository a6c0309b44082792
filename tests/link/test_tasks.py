import asyncio

from actorq.link.tasks import cancel_the_rest


def test_a_task_that_waits_in_its_clean_up_does_not_keep_the_process_alive(monkeypatch):
    monkeypatch.setattr("actorq.link.tasks.CLEAN_UP_TIME", 0.01)

    async def linger():
        try:
            await asyncio.Event().wait()
        finally:
            await asyncio.Event().wait()

    async def main():
        task = asyncio.create_task(linger())
        await asyncio.sleep(0)
        await cancel_the_rest()
        return task

    assert asyncio.run(main()).cancelled()
