// The numbers and layouts that programs built against ABI version 1 rely on. They never change.

#include "support.h"

#define AT(type, field, words) CHECK(offsetof(type, field) == (words) * sizeof(void *))
#define STATUS(constant, number, name) \
    CHECK((constant) == (number) && equals(memcore_status_name(number), name))

void test_abi(void) {
    CHECK(MEMCORE_ABI_VERSION == 1 && memcore_abi_version() == 1);
    CHECK(equals(memcore_version(), PACKAGE_VERSION));

    CHECK(sizeof(memcore_status) == 4);
    STATUS(MEMCORE_OK, 0, "Ok");
    STATUS(MEMCORE_NOT_FOUND, 1, "NotFound");
    STATUS(MEMCORE_EXISTS, 2, "Exists");
    STATUS(MEMCORE_CONFLICT, 3, "Conflict");
    STATUS(MEMCORE_DENIED, 4, "Denied");
    STATUS(MEMCORE_INVALID_INPUT, 5, "InvalidInput");
    STATUS(MEMCORE_TOO_LARGE, 6, "TooLarge");
    STATUS(MEMCORE_SECRET_DETECTED, 7, "SecretDetected");
    STATUS(MEMCORE_BUSY, 8, "Busy");
    STATUS(MEMCORE_OUTCOME_UNKNOWN, 9, "OutcomeUnknown");
    STATUS(MEMCORE_CORRUPT, 10, "Corrupt");
    STATUS(MEMCORE_UNSUPPORTED_FORMAT, 11, "UnsupportedFormat");
    STATUS(MEMCORE_STORAGE, 12, "Storage");
    CHECK(equals(memcore_status_name(-1), "Unknown"));

    AT(memcore_str, data, 0);
    AT(memcore_str, len, 1);
    CHECK(sizeof(memcore_str) == 2 * sizeof(void *));

    AT(memcore_identity, user, 0);
    AT(memcore_identity, workspace, 2);
    AT(memcore_identity, branch, 4);
    AT(memcore_identity, dir, 6);
    AT(memcore_identity, agent, 8);
    AT(memcore_identity, session, 10);
    AT(memcore_identity, home, 12);
    AT(memcore_identity, root, 14);
    AT(memcore_identity, untrusted, 16);
    AT(memcore_identity, extra, 17);
    CHECK(sizeof(memcore_identity) == 19 * sizeof(void *));

    AT(memcore_draft, text, 0);
    AT(memcore_draft, path, 2);
    AT(memcore_draft, scope, 4);
    AT(memcore_draft, summary, 6);
    AT(memcore_draft, triggers, 8);
    AT(memcore_draft, trigger_count, 9);
    AT(memcore_draft, extra, 10);
    CHECK(sizeof(memcore_draft) == 12 * sizeof(void *));
}
