"""The alarms that the monitor raises."""

from shaftwatch.events import Code
from shaftwatch.levels import Level

TRIP_LIMIT = Code("TRIP_LIMIT", Level.DANGER, "Expect the protection system to trip. Unload and stop the machine.")
SHUTDOWN_WARNING = Code(
    "SHUTDOWN_WARNING", Level.WARNING, "Tell the control room, reduce load and prepare a controlled stop."
)
VIBRATION_CHANGE = Code("VIBRATION_CHANGE", Level.ADVISORY, "Plan an inspection.")
SENSOR_FAULT = Code("SENSOR_FAULT", Level.UNKNOWN, "Check the sensor's power and wiring.")
GAS_PATH = Code("GAS_PATH", Level.ADVISORY)
