"""A cron line's firings, found one at a time. Slow and plain, as a check on counting them."""

import heapq
from datetime import UTC
from itertools import groupby, tee

from cronsim import CronSim

from rankboard.model.time.instants import SECOND, to_micros
from rankboard.model.time.periods import _first_reached, _wall

DAY = 86_400 * SECOND


def walk(line, zone, instant, *, reverse=False):
    """The firings after an instant, or before it, nearest first."""

    def showing(walls, fold):
        for wall in walls:
            shown = to_micros(wall.replace(tzinfo=zone, fold=fold))
            if _wall(shown, zone) == wall:
                yield shown

    nearby = [_wall(instant + away, zone) - _wall(away, UTC) for away in (-DAY, 0, DAY)]
    origin = _wall(0, UTC) + (max(nearby) if reverse else min(nearby))
    walls = CronSim(line, origin, reverse=reverse)
    if len(walls.hours) < 24:
        firings = (_first_reached(wall, zone) for wall in walls)
    else:
        firings = heapq.merge(*map(showing, tee(walls), (0, 1)), reverse=reverse)
    return (t for t, _ in groupby(firings) if (t < instant if reverse else t > instant))
