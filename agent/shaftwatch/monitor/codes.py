"""The alarms and events of the monitor. docs/alarm-codes.md explains each."""

from shaftwatch.events import Code
from shaftwatch.levels import Level

TRIP_LIMIT = Code("TRIP_LIMIT", Level.DANGER, "Expect the protection system to trip. Unload and stop the machine.")
SHUTDOWN_WARNING = Code(
    "SHUTDOWN_WARNING", Level.WARNING, "Tell the control room, reduce load and prepare a controlled stop."
)
PROBABLE_TRIP = Code(
    "PROBABLE_TRIP", Level.WARNING, "Find the cause before restarting the machine, then acknowledge this alarm."
)
VIBRATION_CHANGE = Code("VIBRATION_CHANGE", Level.ADVISORY, "Take a spectrum and plan an inspection.")
NORMAL_MISMATCH = Code(
    "NORMAL_MISMATCH",
    Level.ADVISORY,
    "Compare the value with a portable meter. If they differ, check the sensor's mounting, scale and unit; "
    "otherwise inspect the machine, and run `shaftwatch rebaseline` if it is healthy.",
)
OUTVOTED = Code("OUTVOTED", Level.ADVISORY, "Check this sensor and its mounting now, with a portable meter.")
SPEED_UNSEEN = Code("SPEED_UNSEEN", Level.UNKNOWN, "If this speed is usual, refit with history that includes it.")
SENSOR_FAULT = Code("SENSOR_FAULT", Level.UNKNOWN, "Run `shaftwatch check`, and check the sensor's power and wiring.")

OVERSPEED = Code("OVERSPEED", Level.DANGER, "Expect the overspeed protection to trip. Tell the control room at once.")
SPEED_HIGH = Code("SPEED_HIGH", Level.WARNING, "Tell the control room. Check the governor and the load.")
SPEED_LOW = Code("SPEED_LOW", Level.ADVISORY, "Check the governor, the fuel supply and the load.")

GAS_PATH = Code("GAS_PATH", Level.ADVISORY)  # the diagnosis says what to do

STARTUP_MULTIPLIER = Code("STARTUP_MULTIPLIER", Level.NORMAL)
REBASELINE = Code("REBASELINE", Level.NORMAL)
ALARM_STATE_LOST = Code(
    "ALARM_STATE_LOST", Level.ADVISORY, "Look in `shaftwatch events` for latched or shelved alarms, which are now gone."
)
