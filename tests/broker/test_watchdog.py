from actorq.broker.rabbit.watchdog import Watchdog


def actions(watchdog, seconds, *, waiting=True, in_alarm=False):
    ticks = {second: watchdog.tick(0, waiting=waiting, in_alarm=in_alarm) for second in range(1, seconds + 1)}
    return {second: action.kind for second, action in ticks.items() if action}


def test_a_node_of_a_cluster_that_confirms_nothing_is_probed_and_then_given_up():
    assert actions(Watchdog(10, clustered=True), 8) == {2: "probe", 8: "abandon"}
    assert actions(Watchdog(10, clustered=True), 100, waiting=False) == {}


def test_a_lone_node_that_confirms_nothing_is_waited_for_and_logged_each_minute():
    assert actions(Watchdog(10, clustered=False), 130) == {8: "log", 68: "log", 128: "log"}


def test_an_alarm_is_logged_and_a_node_has_its_full_time_to_confirm_afterwards():
    watchdog = Watchdog(10, clustered=True)
    assert actions(watchdog, 70, in_alarm=True) == {8: "log", 68: "log"}
    assert actions(watchdog, 8) == {2: "probe", 8: "abandon"}


def test_a_silent_node_is_given_up_even_in_an_alarm():
    watchdog = Watchdog(10, clustered=False)
    assert watchdog.tick(12, waiting=False, in_alarm=True) is None
    assert watchdog.tick(13, waiting=False, in_alarm=True) == ("abandon", "was silent for 13 s")
