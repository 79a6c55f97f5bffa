// What the C tests share. They run in a scratch folder, and the first failure ends the program.

#ifndef SUPPORT_H
#define SUPPORT_H

#include <memcore.h>

#define S memcore_cstr
#define ABSENT memcore_cstr(NULL)

#define CHECK(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))

// In these two, the call's last argument is `&error`.
#define OK(call) FAILS(call, MEMCORE_OK, "")
#define FAILS(call, status, words)                                  \
    do {                                                            \
        memcore_error *error = NULL;                                \
        memcore_status returned = (call);                           \
        expect(__FILE__, __LINE__, returned, error, status, words); \
    } while (0)

void fail(const char *file, int line, const char *what);
void expect(const char *file, int line, memcore_status returned, memcore_error *error,
            memcore_status status, const char *words);

bool equals(memcore_str text, const char *expected);
bool contains(memcore_str text, const char *part);
// Frees the string.
bool holds(memcore_string *string, const char *part);

memcore_store *open_store(const char *folder);
memcore_memory *bind_agent(const memcore_store *store, const char *agent);
memcore_record *share(const memcore_memory *memory, const char *path, const char *text);

void test_abi(void);
void test_everyday(void);
void test_bad_arguments(void);
void test_threads(void);
void test_fork(void);

#endif
