"""What the journal reports about itself and the clock."""

from shaftwatch.events import Code
from shaftwatch.levels import Level

JOURNAL_FAILED = Code("JOURNAL_FAILED", Level.ADVISORY, "Alarms and relays still work. Check the state folder's disk.")
JOURNAL_DAMAGED = Code("JOURNAL_DAMAGED", Level.ADVISORY, "Check the storage medium, and keep the file for recovery.")
EVENTS_LOST = Code("EVENTS_LOST", Level.ADVISORY, "Look for them in the log.")
CLOCK_STEPPED = Code("CLOCK_STEPPED", Level.NORMAL)
CLOCK_DOUBTFUL = Code("CLOCK_DOUBTFUL", Level.ADVISORY, "Check the gateway's time source and its clock battery.")
