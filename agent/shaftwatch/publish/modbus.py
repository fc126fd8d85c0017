"""The Modbus TCP server. It knows the two register reads and nothing else, so no request can change anything."""

import asyncio
import struct

from shaftwatch.config.publish import Modbus
from shaftwatch.publish.board import Board, View
from shaftwatch.publish.listener import Client
from shaftwatch.publish.registers import BLOCK, encode_blocks

HEADER = struct.Struct(">HHHB")  # transaction, protocol, length from the unit on, unit
READS = (3, 4)  # holding and input registers hold the same
MAX_COUNT = 125
MAX_LENGTH = 254
ILLEGAL_FUNCTION, ILLEGAL_ADDRESS, ILLEGAL_VALUE = 1, 2, 3
IDLE_S = 600.0


class ModbusServer:
    def __init__(self, settings: Modbus, board: Board) -> None:
        self._settings, self._board = settings, board
        self._encoded: View | None = None
        self._blocks: dict[int, bytes] = {}

    async def converse(self, client: Client) -> None:
        while True:
            async with asyncio.timeout(IDLE_S):
                transaction, protocol, length, unit = HEADER.unpack(await client.reader.readexactly(HEADER.size))
                if protocol != 0 or not 2 <= length <= MAX_LENGTH:
                    return  # not Modbus, and there is no way to find the next frame
                reply = self.answer(await client.reader.readexactly(length - 1))
                await client.send(HEADER.pack(transaction, 0, len(reply) + 1, unit) + reply)

    def answer(self, request: bytes) -> bytes:
        function = request[0]
        if function not in READS:
            return bytes([function | 0x80, ILLEGAL_FUNCTION])
        address, count = int.from_bytes(request[1:3]), int.from_bytes(request[3:5])
        if len(request) != 5 or not 1 <= count <= MAX_COUNT:
            return bytes([function | 0x80, ILLEGAL_VALUE])
        slot, offset = divmod(address, BLOCK)
        registers = self._block(slot)[2 * offset : 2 * (offset + count)]
        if len(registers) != 2 * count:  # a machine or channel that does not exist never reads as zeros
            return bytes([function | 0x80, ILLEGAL_ADDRESS])
        return bytes([function, len(registers)]) + registers

    def _block(self, slot: int) -> bytes:
        view = self._board.view()
        if view is not self._encoded:
            self._encoded, self._blocks = view, encode_blocks(view, self._settings)
        return self._blocks.get(slot, b"")
