"""What the agent reports about itself."""

from shaftwatch.events import Code
from shaftwatch.levels import Level

AGENT_STARTED = Code("AGENT_STARTED", Level.NORMAL)
AGENT_STOPPED = Code("AGENT_STOPPED", Level.NORMAL)
AGENT_KILLED = Code("AGENT_KILLED", Level.ADVISORY, "Look in the system log for the watchdog or a lack of memory.")
POWER_CUT = Code("POWER_CUT", Level.ADVISORY, "Check the gateway's supply.")
CONFIG_RELOADED = Code("CONFIG_RELOADED", Level.NORMAL)
CONFIG_REFUSED = Code("CONFIG_REFUSED", Level.ADVISORY, "Reload once it is corrected: a restart would fail on it.")
FEATURE_FAILED = Code("FEATURE_FAILED", Level.ADVISORY)
MONITOR_FAILED = Code("MONITOR_FAILED", Level.ADVISORY, "Report this fault, with the log.")
POLLING_STALLED = Code("POLLING_STALLED", Level.UNKNOWN, "Restart the agent, unless systemd's watchdog does.")
LOG_FAILED = Code("LOG_FAILED", Level.ADVISORY, "The journal still has every event.")
LIBRARY_ERROR = Code("LIBRARY_ERROR", Level.NORMAL)
