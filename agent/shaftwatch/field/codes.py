"""The events of buses and outputs."""

from shaftwatch.events import Code
from shaftwatch.levels import Level

BUS_DOWN = Code("BUS_DOWN", Level.UNKNOWN, "Nothing on this bus is read. It is tried again every few seconds.")
BUS_ECHO = Code("BUS_ECHO", Level.ADVISORY, "Set `echo: true` on the bus, or switch the adapter's echo off.")
BUS_SLOW = Code("BUS_SLOW", Level.ADVISORY, "Lengthen poll_interval, raise the baud rate, or divide the bus.")
OUTPUT_FAULT = Code("OUTPUT_FAULT", Level.ADVISORY, "Alarms may not reach people this way until it is repaired.")
OUTPUT_SWITCHED = Code("OUTPUT_SWITCHED", Level.NORMAL)
OUTPUT_TEST = Code("OUTPUT_TEST", Level.NORMAL)
OUTPUTS_HELD_OFF = Code("OUTPUTS_HELD_OFF", Level.ADVISORY, "Remove `commissioning` when the work is done.")
