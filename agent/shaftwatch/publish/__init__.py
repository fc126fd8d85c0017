"""The status page, metrics, Modbus server and MQTT client.

They run in a process of their own, at a lower priority, on snapshots that the agent sends down a pipe. A thread would
share the interpreter's lock, memory and descriptors with the polling, and so would let clients delay an alarm.
"""
