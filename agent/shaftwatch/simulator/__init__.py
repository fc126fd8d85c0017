"""A simulated turbine, behind real Modbus."""
