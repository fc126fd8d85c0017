version: 1
description: Red Lion PAXI and PAX2D rate meters. The scale follows the meter's decimal point. Not tried on hardware.
needs: [scale]
measures:
  rate: {register: 6, type: int32, order: ABCD}
