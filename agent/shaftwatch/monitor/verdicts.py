"""A model's verdicts on one channel, held through whatever is no evidence against them."""

from shaftwatch.monitor.assessment import Assessment, Judge

# A new judge starts without the evidence that raised an alarm, so its silence means nothing until it has had this long.
HANDOVER_JUDGEMENTS = 10
HANDOVER_STEPS = 3
FITTING_JUDGEMENTS = 4  # a mismatch needs no memory: a judge finds one in its first few readings


class Verdicts:
    def __init__(self) -> None:
        self.changed = self.trip_likely = self.mismatch = False
        self.judging = False  # a model can judge the channel now
        self.settled = False  # and has done so for long enough to take an alarm back
        self._judgements_due = self._steps_due = self._steps = self._fitting = 0

    def hand_over(self, judge: Judge | None) -> None:
        self.judging = self.settled = False
        self._judgements_due, self._steps_due = HANDOVER_JUDGEMENTS, HANDOVER_STEPS
        self._steps, self._fitting = judge.steps if judge else 0, 0

    def doubt(self) -> None:
        """The stand-in alert was raised while the model was away, so the model must look again before it overrules."""
        self.settled, self._judgements_due = False, HANDOVER_JUDGEMENTS

    def take(self, assessment: Assessment, steps: int) -> None:
        stepped, self._steps = steps != self._steps, steps
        self.judging = assessment.state == "judging" and not assessment.mismatch
        if assessment.state != "judging":
            return
        if self.judging and not self.settled:
            self._judgements_due -= 1
            self._steps_due -= stepped
            self.settled = self._judgements_due <= 0 and self._steps_due <= 0
        self._fitting += self.judging
        holds = not (self.settled and self.judging)
        self.changed = bool(assessment.changed) or (self.changed and holds)
        self.trip_likely = bool(assessment.trip_likely) or (self.trip_likely and holds)
        self.mismatch = bool(assessment.mismatch) or (self.mismatch and self._fitting < FITTING_JUDGEMENTS)
