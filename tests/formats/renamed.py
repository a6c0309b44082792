"""Today's names for the classes and fields that each format's samples mention. The stored bytes hold no names."""

RENAMED = {
    1: {
        "Chore": "TimerFired",
        "Entry": "FeedEntry",
        "Latecomer": "LateMatch",
        "Lift": "RemoveEntries",
        "LiftedRow": "RemovedRow",
        "Post": "AddEntries",
        "Posted": "FeedRow",
        "Steer": "AdminCommand",
        "Steered": "AdminResult",
        "Wish": "PermitRequest",
        "briefing": "inputs",
        "care": "start_mode",
        "doom": "cancel_reason",
        "posted": "in_feed",
        "steered_by": "last_command",
        "ties": "extras",
        "wishes": "requests",
    }
}
