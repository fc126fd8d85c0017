"""The simulated turbine's fates. Kept apart from numpy, since `--help` lists them."""

TRIP_MM = 0.22

SCENARIOS = {
    "healthy": "starts, stops and load changes, and no fault",
    "bearing": "a worn bearing: vibration grows ever faster, and gets rougher",
    "unbalance": "deposits on the rotor: a steady rise",
    "looseness": "a loosening support: a rise in steps",
    "rub": "a seal rub: bursts that grow and come closer together",
    "blade-loss": "a lost blade: past the trip limit at once, too fast for any warning",
    "fouling": "dirt on the compressor's blades: 3 % less air flow, no more vibration, and no trip",
}
