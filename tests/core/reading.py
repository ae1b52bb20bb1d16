"""Ways to write events briefly, and to make them up."""

from hypothesis import strategies as st

from jumpback.core.events import Event

T0 = 1_800_000_000_000


def reading(script, student="s", material="m", **fields):
    """`"0 open 9, 10 9>8, 12 >7, 20 mark"`: the second, then an action and its page, or a flip."""
    events = []
    for step in script.split(","):
        second, action, *page = step.split()
        to = ""
        if ">" in action:
            *page, to = action.split(">")
            action = "flip"
        page, to = (int(number) if number else None for number in ("".join(page), to))
        events.append(Event(student, material, action, T0 + round(float(second) * 1000), page, to, **fields))
    return events


@st.composite
def _logs(draw):
    events, time, pages = [], T0, st.integers(1, 6)
    for _ in range(draw(st.integers(0, 60))):
        time += draw(st.sampled_from([0, 500, 500, 1999, 2000, 9000, 9000, 1_200_001, 86_400_001]))
        action = draw(st.sampled_from(["flip"] * 8 + ["open", "mark", "close", "seek"]))
        page = draw(pages if action == "open" else pages | st.none())
        to = draw(pages | st.none() if page else pages) if action == "flip" else None
        student, session = draw(st.sampled_from([("a", "")] * 4 + [("a", "tab"), ("b", "")]))
        events.append(Event(student, "m", action, time, page, to, session))
    return events


logs = _logs()
