"""Waiting for jobs under Streamlit's test harness, which has no browser to say that one ended."""


def job_of(app, slot):
    return app.session_state["jobs"].slots[slot].job


def finished(app):
    """The app, run again once its jobs have ended."""
    if "jobs" in app.session_state:
        for each in app.session_state["jobs"].slots.values():
            each.job.wait(120)
    assert not app.run().exception
    return app
