# Change the port, registers, scaling and limits to this site's, then run: sudo shaftwatch check
poll_interval: 1s

buses:
  skid: {protocol: rtu, port: /dev/serial/by-id/your-adapter, baud: 19200, parity: none}

machines:
  GT-1:
    # `register` is the 0-based wire address: a manual's 40007 is 6.
    speed: {bus: skid, device: 1, register: 6, type: uint16, unit: rpm}
    vibration:
      # `trip` is the limit that the machine's protection system trips at.
      compressor: {bus: skid, device: 2, register: 0, type: uint16, scale: 0.0001, unit: mm, trip: 0.22}

# updates:
#   trusted_keys: [/etc/shaftwatch/signing.pub]
#   url: https://models.example.com/{machine}.swm
