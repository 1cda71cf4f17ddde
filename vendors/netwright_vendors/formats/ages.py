"""How long a session or a route has been up, as routers print it."""

import re

SECONDS = {"y": 31_536_000, "w": 604_800, "d": 86_400, "h": 3_600, "m": 60, "s": 1}


def seconds(age: str) -> int:
    """Of `01:02:03`, `6w3d` or `P1M2DT3H4M5S`, by platform, by release and by length."""
    if ":" in age:
        return sum(int(part) * 60**power for power, part in enumerate(reversed(age.split(":"))))
    days, _, time = age.lower().partition("t")
    days = re.sub(r"(\d+)m", lambda months: f"{int(months[1]) * 30}d", days) if age[0] == "P" else days
    return sum(int(count) * SECONDS[unit] for count, unit in re.findall(r"(\d+)([ywdhms])", days + time))
