"""The journal's own clock, which never steps, and how its readings map to Unix time.

A stamp counts the seconds that the gateway is known to have lived through, over all restarts and boots. History is
stored by stamp and dated only when it is read, so rows recorded "in 1970" get their true time once the clock is set.
"""

from bisect import bisect_right

import msgspec
from msgspec.structs import replace

from shaftwatch.events import Event
from shaftwatch.service.clock import Clock

KEY = "timeline"
STEP_S = 2.0  # a smaller change is not worth following
SLACK_S = 60.0  # an honest correction can set a clock back by this much
EARLIEST_S = 1_735_689_600.0  # 2025: older than this program
FURTHEST_S = 366 * 86400.0  # a greater leap ahead is more likely a fault than time without power
SETTLED_S = 86400.0  # a possible date that has run this long without a step is believed
_MOST_SPANS = 500


class Span(msgspec.Struct, array_like=True):
    """From `start_s` until the next span, Unix time is the stamp plus `offset_s`."""

    start_s: float
    offset_s: float
    doubtful: bool


class Saved(msgspec.Struct):
    boot: str
    uptime_s: float
    stamp_s: float
    spans: list[Span]


class Timeline:
    def __init__(self, clock: Clock, saved: Saved | None) -> None:
        self._clock = clock
        boot, uptime_s = clock.boot()
        self.rebooted = saved is not None and (boot != saved.boot or uptime_s < saved.uptime_s)
        if saved is None:
            self._base_s = -clock.now_s()
            self.spans = [Span(0.0, clock.wall_s(), doubtful=True)]
        else:
            self._base_s = saved.stamp_s + uptime_s - (0 if self.rebooted else saved.uptime_s) - clock.now_s()
            self.spans = saved.spans[-_MOST_SPANS:]
            if self.rebooted:  # the time without power is unknown until the clock is believed
                self.spans.append(Span(saved.stamp_s + uptime_s / 2, self.spans[-1].offset_s, doubtful=True))
        self._seen_offset_s, self._seen_since_s = self._clock_offset_s(), self.stamp_s()
        self._followed_s = self.stamp_s()
        self.follow()

    def stamp_s(self, now_s: float | None = None) -> float:
        return self._base_s + (self._clock.now_s() if now_s is None else now_s)

    def span_at(self, stamp_s: float) -> Span:
        return self.spans[max(0, bisect_right(self.spans, stamp_s, key=lambda span: span.start_s) - 1)]

    def time_s(self, stamp_s: float | None = None) -> float:
        """The best estimate of Unix time. It rises with the stamp."""
        stamp_s = self.stamp_s() if stamp_s is None else stamp_s
        return stamp_s + self.span_at(stamp_s).offset_s

    def stamp_at(self, time_s: float) -> float:
        """The first stamp whose time is not before `time_s`."""
        for span, following in zip(self.spans, self.spans[1:], strict=False):
            if time_s < following.start_s + following.offset_s:
                return min(time_s - span.offset_s, following.start_s)
        return time_s - self.spans[-1].offset_s

    def doubts(self, first_s: float, last_s: float) -> bool:
        """Whether any time between two stamps is only an estimate."""
        later = [span for span in self.spans if first_s < span.start_s <= last_s]
        return any(span.doubtful for span in [self.span_at(first_s), *later])

    def dated(self, event: Event) -> Event:
        return replace(event, time=self._clock.wall_s(), doubtful_time=self.doubts_clock())

    def doubts_clock(self) -> bool:
        offset_s, stamp_s = self._clock_offset_s(), self.stamp_s()
        if stamp_s + offset_s < EARLIEST_S:
            return True
        believed = [span.offset_s for span in self.spans if not span.doubtful]
        if not believed or -SLACK_S <= offset_s - believed[-1] <= FURTHEST_S:
            return False
        came_back = len(believed) > 1 and abs(offset_s - believed[-2]) <= STEP_S
        settled = abs(offset_s - self._seen_offset_s) <= STEP_S and stamp_s - self._seen_since_s >= SETTLED_S
        return not (came_back or settled)

    def follow(self) -> float:
        """Look at the wall clock. Returns the seconds by which it has stepped since the last look, or 0."""
        offset_s = self._clock_offset_s()
        step_s = offset_s - self._seen_offset_s
        if stepped := abs(step_s) > STEP_S:
            self._seen_offset_s, self._seen_since_s = offset_s, self.stamp_s()
        if not self.doubts_clock():
            self._believe(offset_s)
        self._followed_s = self.stamp_s()
        return step_s if stepped else 0.0

    def saved(self) -> Saved:
        return Saved(*self._clock.boot(), self.stamp_s(), self.spans)

    def _believe(self, offset_s: float) -> None:
        current = self.spans[-1]
        if not current.doubtful and abs(offset_s - current.offset_s) <= STEP_S:
            return
        if current.doubtful or offset_s < current.offset_s:
            current.offset_s, current.doubtful = offset_s, False
        else:
            self.spans.append(Span(self._followed_s, offset_s, doubtful=False))
        for span in self.spans:  # what came earlier cannot be dated later
            span.doubtful |= span.offset_s > offset_s + SLACK_S
            span.offset_s = min(span.offset_s, offset_s)

    def _clock_offset_s(self) -> float:
        return self._clock.offset_s() - self._base_s
