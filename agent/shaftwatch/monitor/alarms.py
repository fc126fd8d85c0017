"""A condition that must hold for a while before it counts."""


class Delayed:
    def __init__(self, delay_s: float) -> None:
        self.active = False
        self._delay_s = delay_s
        self._since_s: float | None = None

    def update(self, now_s: float, present: bool) -> None:
        if present == self.active:
            self._since_s = None
            return
        if self._since_s is None:
            self._since_s = now_s
        if now_s - self._since_s >= self._delay_s:
            self.active, self._since_s = present, None
