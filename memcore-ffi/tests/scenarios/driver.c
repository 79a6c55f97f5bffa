// Carries out steps through the C library, and prints each outcome as a line of JSON.
//
// A step is a count and then that many names and values, each as LENGTH:BYTES. `function` says
// which function to call, `on` and `as` name handles, and the rest are arguments.

#include <memcore.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_FIELDS = 64, MOST_HANDLES = 64 };

static struct field {
    char *name, *value;
    size_t length;
} fields[MOST_FIELDS];
static size_t field_count;

// One of its pointers is set.
static struct handle {
    char name[64];
    memcore_store *store;
    memcore_memory *memory;
    memcore_feed *feed;
    memcore_conversation *conversation;
    memcore_tool *tool;
    memcore_transaction *transaction;
    memcore_visit *visit;
    memcore_admin *admin;
} handles[MOST_HANDLES];

static char *read_text(size_t *length) {
    char *text = scanf("%zu:", length) == 1 ? calloc(*length + 1, 1) : NULL;
    if (!text || fread(text, 1, *length, stdin) != *length) abort();
    return text;
}

static bool read_step(void) {
    for (size_t i = 0; i < field_count; i++) {
        free(fields[i].name);
        free(fields[i].value);
    }
    if (scanf("%zu:", &field_count) != 1) return false;
    if (field_count > MOST_FIELDS) abort();
    for (size_t i = 0; i < field_count; i++) {
        fields[i].name = read_text(&fields[i].length);
        fields[i].value = read_text(&fields[i].length);
    }
    return true;
}

static memcore_str field(const char *name) {
    for (size_t i = 0; i < field_count; i++) {
        if (strcmp(fields[i].name, name) == 0) {
            return (memcore_str){fields[i].value, fields[i].length};
        }
    }
    return memcore_cstr(NULL);
}

static bool is(const char *function) { return strcmp(field("function").data, function) == 0; }

// Takes a free one if none has the name yet.
static struct handle *handle(memcore_str name) {
    if (!name.data) return NULL;
    for (struct handle *each = handles; each < handles + MOST_HANDLES; each++) {
        if (!each->name[0]) snprintf(each->name, sizeof each->name, "%s", name.data);
        if (strcmp(each->name, name.data) == 0) return each;
    }
    abort();
}

static memcore_identity identity(void) {
    return (memcore_identity){.user = field("user"),
                              .workspace = field("workspace"),
                              .branch = field("branch"),
                              .dir = field("dir"),
                              .agent = field("agent"),
                              .session = field("session"),
                              .home = field("home"),
                              .root = field("root"),
                              .untrusted = field("untrusted").data != NULL,
                              .extra = field("extra")};
}

static memcore_draft draft(memcore_str *triggers) {
    size_t count = 0;
    for (size_t i = 0; i < field_count; i++) {
        if (strcmp(fields[i].name, "trigger") == 0)
            triggers[count++] = (memcore_str){fields[i].value, fields[i].length};
    }
    return (memcore_draft){.text = field("text"),
                           .path = field("path"),
                           .scope = field("scope"),
                           .summary = field("summary"),
                           .triggers = count ? triggers : NULL,
                           .trigger_count = count,
                           .extra = field("extra")};
}

static memcore_status call(const struct handle *on, memcore_string **answer,
                           memcore_error **error) {
    memcore_str request = field("request");
    if (on->feed) return memcore_feed_call(on->feed, request, answer, error);
    if (on->conversation) {
        return memcore_conversation_call(on->conversation, request, answer, error);
    }
    if (on->transaction) return memcore_transaction_call(on->transaction, request, answer, error);
    if (on->visit) return memcore_visit_call(on->visit, request, answer, error);
    if (on->admin) return memcore_admin_call(on->admin, request, answer, error);
    return memcore_memory_call(on->memory, request, answer, error);
}

static memcore_status make_handle(const struct handle *on, struct handle *as,
                                  memcore_error **error) {
    memcore_identity who = identity();
    if (is("open")) {
        return memcore_store_open(field("location"), field("options"), &as->store, error);
    }
    if (is("memory") && on->admin) return memcore_admin_memory(on->admin, &who, &as->memory, error);
    if (is("memory")) return memcore_memory_new(on->store, &who, &as->memory, error);
    if (is("as_untrusted")) return memcore_memory_as_untrusted(on->memory, &as->memory, error);
    if (is("admin")) return memcore_admin_new(on->store, &as->admin, error);
    if (is("feed")) return memcore_feed_new(on->memory, field("state"), &as->feed, error);
    if (is("conversation")) {
        return memcore_conversation_new(on->memory, field("options"), &as->conversation, error);
    }
    if (is("tool")) return memcore_tool_new(on->memory, &as->tool, error);
    if (is("transaction")) return memcore_transaction_begin(on->memory, &as->transaction, error);
    if (is("visit")) return memcore_visit_begin(on->memory, field("id"), &as->visit, error);
    abort();
}

static void run_step(void) {
    struct handle *on = handle(field("on")), *as = handle(field("as"));
    memcore_str triggers[MOST_FIELDS], limit = field("limit");
    memcore_draft what = draft(triggers);
    memcore_record *record = NULL;
    memcore_hits *hits = NULL;
    memcore_tool_result *result = NULL;
    memcore_string *answer = NULL;
    memcore_error *error = NULL;

    memcore_status status;
    if (as)
        status = make_handle(on, as, &error);
    else if (is("remember"))
        status = memcore_memory_remember(on->memory, &what, &record, &error);
    else if (is("supersede"))
        status = memcore_memory_supersede(on->memory, field("ids"), &what, &record, &error);
    else if (is("read"))
        status = memcore_memory_read(on->memory, field("path"), field("scope"), &record, &error);
    else if (is("recall"))
        status = memcore_memory_recall(on->memory, field("query"), atoi(limit.data), &hits, &error);
    else if (is("run"))
        status = memcore_tool_run(on->tool, field("input"), &result, &error);
    else if (is("commit"))
        status = memcore_transaction_commit(on->transaction, &answer, &error);
    else
        status = call(on, &answer, &error);

    const char *json = record   ? memcore_record_json(record).data
                       : hits   ? memcore_hits_json(hits).data
                       : result ? memcore_tool_result_json(result).data
                       : answer ? memcore_string_get(answer).data
                       : error  ? memcore_error_json(error).data
                                : "null";
    printf("[\"%s\", %s]\n", memcore_status_name(status).data, json);
    fflush(stdout);
    memcore_record_free(record);
    memcore_hits_free(hits);
    memcore_tool_result_free(result);
    memcore_string_free(answer);
    memcore_error_free(error);
}

int main(void) {
    while (read_step()) run_step();
    for (struct handle *each = handles; each < handles + MOST_HANDLES; each++) {
        memcore_store_free(each->store);
        memcore_memory_free(each->memory);
        memcore_feed_free(each->feed);
        memcore_conversation_free(each->conversation);
        memcore_tool_free(each->tool);
        memcore_transaction_free(each->transaction);
        memcore_visit_free(each->visit);
        memcore_admin_free(each->admin);
    }
    return EXIT_SUCCESS;
}
