def test_a_wait_for_a_job_with_a_misspelt_key_names_the_key(fleet):
    fleet.actors()
    fleet.worker("tests.apps.steady:app")
    waiting = fleet.start("enqueue", "work", '{"kye": 1}', "--wait")
    fleet.await_log(waiting, "work has no parameter 'kye'. Did you mean 'key'?")
