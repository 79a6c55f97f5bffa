// Runs the tests that are named.

#include <stdio.h>
#include <stdlib.h>

#include "support.h"

void fail(const char *file, int line, const char *what) {
    fprintf(stderr, "%s:%d: %s\n", file, line, what);
    exit(EXIT_FAILURE);
}

void expect(const char *file, int line, memcore_status returned, memcore_error *error,
            memcore_status status, const char *words) {
    if (returned != status) {
        fail(file, line, error ? memcore_error_json(error).data : "it succeeded");
    }
    if (memcore_error_status(error) != status) {
        fail(file, line, "the error and the status disagree");
    }
    if (error && !contains(memcore_error_message(error), words)) {
        fail(file, line, memcore_error_message(error).data);
    }
    memcore_error_free(error);
}

bool equals(memcore_str text, const char *expected) {
    return text.data && text.len == strlen(expected) && strcmp(text.data, expected) == 0;
}

bool contains(memcore_str text, const char *part) { return text.data && strstr(text.data, part); }

bool holds(memcore_string *string, const char *part) {
    bool found = contains(memcore_string_get(string), part);
    memcore_string_free(string);
    return found;
}

memcore_store *open_store(const char *folder) {
    memcore_store *store;
    OK(memcore_store_open(S(folder), S("{\"timeout_ms\": 120000}"), &store, &error));
    return store;
}

memcore_memory *bind_agent(const memcore_store *store, const char *agent) {
    memcore_identity identity = {.workspace = S("shop"), .agent = S(agent)};
    memcore_memory *memory;
    OK(memcore_memory_new(store, &identity, &memory, &error));
    return memory;
}

memcore_record *share(const memcore_memory *memory, const char *path, const char *text) {
    memcore_draft draft = {.text = S(text), .path = S(path), .scope = S("workspace")};
    memcore_record *record;
    OK(memcore_memory_remember(memory, &draft, &record, &error));
    return record;
}

int main(int count, char **names) {
    static const struct {
        const char *name;
        void (*run)(void);
    } tests[] = {{"abi", test_abi},
                 {"everyday", test_everyday},
                 {"bad_arguments", test_bad_arguments},
                 {"threads", test_threads},
                 {"fork", test_fork}};
    for (int named = 1; named < count; named++) {
        for (size_t i = 0; i < sizeof tests / sizeof *tests; i++) {
            if (strcmp(names[named], tests[i].name) == 0) {
                tests[i].run();
                printf("%s passed\n", tests[i].name);
                fflush(stdout);
            }
        }
    }
    return EXIT_SUCCESS;
}
