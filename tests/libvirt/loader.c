/* An unsigned UEFI boot loader. It says whether it can read a config drive on a CD-ROM. Then it adds one to a
   variable, at once and at each key, and prints it. */

typedef unsigned long long word;
typedef word __attribute__((ms_abi)) (*service)();

/* Places in UEFI's tables, in words. */
enum { KEYBOARD = 6, SCREEN = 8, RUNTIME = 11, BOOT = 12 };
enum { READ_KEY = 1, KEY_EVENT = 2, PRINT = 1, GET_VARIABLE = 9, SET_VARIABLE = 11, WAIT = 12 };
enum { HANDLE_PROTOCOL = 19, LOCATE_HANDLE = 22, MEDIA = 1, READ_BLOCKS = 3 };
enum { KEPT_FOR_GOOD = 7, BY_PROTOCOL = 2, LABEL_SECTOR = 16, LABEL_WORD = 5 };

static int sees_config_drive(service *boot)
{
    word block_io[2] = {0x11d26459964e5b21, 0x3b7269c9a000398e}, handles[32], size = sizeof handles;
    word sector[256];
    service *disk;

    if (boot[LOCATE_HANDLE]((word)BY_PROTOCOL, block_io, (void *)0, &size, handles))
        return 0;
    for (word each = 0; each < size / sizeof(word); each++) {
        boot[HANDLE_PROTOCOL](handles[each], block_io, &disk);
        if (!disk[READ_BLOCKS](disk, *(unsigned *)disk[MEDIA], (word)LABEL_SECTOR, sizeof sector, sector)
            && sector[LABEL_WORD] == *(word *)"config-2")
            return 1;
    }
    return 0;
}

word __attribute__((ms_abi)) start(void *image, service **system)
{
    service *keyboard = system[KEYBOARD], *screen = system[SCREEN], *runtime = system[RUNTIME];
    word vendor[2] = {0xc10d, 0x517e}, count = 0, size = sizeof count, ignored;
    unsigned short line[] = u"variable 00\r\n";

    if (sees_config_drive(system[BOOT]))
        screen[PRINT](screen, u"config drive\r\n");
    runtime[GET_VARIABLE](u"Count", vendor, (void *)0, &size, &count);
    for (;;) {
        count++;
        runtime[SET_VARIABLE](u"Count", vendor, (word)KEPT_FOR_GOOD, sizeof count, &count);
        line[9] += count / 10, line[10] += count % 10;
        screen[PRINT](screen, line);
        line[9] = line[10] = '0';
        system[BOOT][WAIT]((word)1, &keyboard[KEY_EVENT], &ignored);
        keyboard[READ_KEY](keyboard, &ignored);
    }
}
