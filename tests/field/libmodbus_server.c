/* Device 7, served by libmodbus: `server tcp PORT` on the loopback address, or `server rtu PATH`. */
#include <modbus/modbus.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int count, char **words) {
    if (count != 3) return 2;
    int tcp = strcmp(words[1], "tcp") == 0;
    modbus_t *link = tcp ? modbus_new_tcp("127.0.0.1", atoi(words[2])) : modbus_new_rtu(words[2], 19200, 'N', 8, 1);
    modbus_mapping_t *map = modbus_mapping_new(8, 8, 8, 8);
    modbus_set_slave(link, 7);

    map->tab_registers[0] = 14000;
    map->tab_registers[1] = 2500;
    map->tab_registers[2] = 0xC28F; /* 0.12 as a float, low word first */
    map->tab_registers[3] = 0x3DF5;
    MODBUS_SET_INT32_TO_INT16(map->tab_input_registers, 4, -70000);
    map->tab_input_bits[3] = 1;

    int listener = tcp ? modbus_tcp_listen(link, 1) : modbus_connect(link);
    if (listener < 0) return 1;
    puts("ready");
    fflush(stdout);

    uint8_t request[MODBUS_MAX_ADU_LENGTH];
    while (!tcp || modbus_tcp_accept(link, &listener) >= 0) {
        int size;
        while ((size = modbus_receive(link, request)) >= 0)
            if (size > 0) modbus_reply(link, request, size, map);
        if (tcp) modbus_close(link);
    }
    return 1;
}
