#include "app/transfer/playback.h"

#include "core/emit.h"
#include "core/event.h"
#include "core/json.h"
#include "core/json_compact.h"
#include "core/text.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

/* The members that are not simply passed on. */
enum { ID, CREATED_AT, TEST, ERASED, ORIGINAL, PAYLOAD, ENCODING, CONTENT_TYPE, KEY, TYPE };

enum { MEMBERS = TYPE + 1 };

static const char *const member_names[MEMBERS] = {
    "id",      "created_at",       "test",         "erased",          "payload_original",
    "payload", "payload_encoding", "content_type", "idempotency_key", "type",
};

static bool starts_with(struct span text, const char *prefix)
{
    return text.size >= strlen(prefix) && memcmp(text.data, prefix, strlen(prefix)) == 0;
}

static bool explain_malformed(struct span line, struct problem *problem)
{
    if (starts_with(line, "\x1f\x8b"))
        return problem_set(problem, 400, NULL, "The input is compressed; pipe it through gunzip.");
    if (starts_with(line, "\xff\xfe") || starts_with(line, "\xfe\xff") || !text_is_valid(line))
        return problem_set(problem, 400, NULL, "It is not UTF-8 text; save the file as UTF-8.");
    if (starts_with(line, "id,type,"))
        return problem_set(problem, 400, NULL, "This is CSV; only NDJSON can be imported.");
    if (starts_with(line, "["))
        return problem_set(problem, 400, NULL,
                           "This is a JSON array; put each event on a line of its own, as "
                           "jq -c '.[]' does.");
    json_decref(json_parse_document(line, NULL, NULL, problem));
    struct problem cause = *problem;
    return problem_set(problem, 400, NULL, "%s%sEach line must be one whole JSON object.",
                       cause.detail, *cause.detail ? " " : "");
}

/* Copies the members that need no attention, and finds the others. */
static bool sort_members(GString *batch, struct span line, struct span members[MEMBERS],
                         struct problem *problem)
{
    for (struct span item = {0}; json_next_item(line, &item);) {
        struct span name = item;
        json_next_item(line, &item);
        int known = 0;
        while (known < MEMBERS &&
               !text_is((struct span){name.data + 1, name.size - 2}, member_names[known]))
            known++;
        if (known == MEMBERS)
            emit_raw(batch, NULL, name.data, (size_t)(item.data + item.size - name.data));
        else if (members[known].data)
            return problem_set(problem, 400, NULL, "%s is given twice.", member_names[known]);
        else if (known == PAYLOAD || !text_is(item, "null"))
            members[known] = item;
    }
    return true;
}

/* The original counts only while it is still the payload: someone may have edited that since. */
static bool original_fits(struct span original, struct span payload)
{
    if (!starts_with(original, "\"") || !payload.data)
        return false;
    g_autoptr(GString) text = g_string_sized_new(original.size);
    json_append_text(text, original);
    if (!json_is_valid((struct span){text->str, text->len}))
        return false;
    g_autoptr(GString) first = g_string_new(NULL);
    g_autoptr(GString) second = g_string_new(NULL);
    json_append_compact(first, (struct span){text->str, text->len});
    json_append_compact(second, payload);
    return g_string_equal(first, second);
}

static bool restore_original(struct span members[MEMBERS], struct problem *problem)
{
    if (!original_fits(members[ORIGINAL], members[PAYLOAD]))
        return problem_set(problem, 400, NULL,
                           "payload and payload_original differ. To publish payload as it "
                           "stands, remove payload_original.");
    members[PAYLOAD] = members[ORIGINAL];
    members[ENCODING] = span_of_text("\"text\"");
    if (!members[CONTENT_TYPE].data)
        members[CONTENT_TYPE] = span_of_text("\"application/json\"");
    return true;
}

/* With no id, a line is known by itself and those before it, so equal lines are still two events.
 */
static void emit_key(struct playback *playback, GString *batch, struct span line, struct span id)
{
    struct span label = span_of_text(playback->label);
    if (!id.data) {
        playback->history = XXH3_64bits_withSeed(line.data, line.size, playback->history);
        id = (struct span){(const char *)&playback->history, sizeof playback->history};
    }
    XXH128_hash_t hash =
        XXH3_128bits_withSeed(id.data, id.size, XXH3_64bits(label.data, label.size));
    char key[48];
    g_snprintf(key, sizeof key, "import-%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
    emit_text(batch, member_names[KEY], key);
}

bool playback_append(struct playback *playback, GString *batch, struct span line,
                     struct problem *problem)
{
    if (!json_is_valid(line) || line.data[0] != '{')
        return explain_malformed(line, problem);
    g_autoptr(GString) out = g_string_sized_new(line.size + 64);
    struct span members[MEMBERS] = {0};
    if (!sort_members(g_string_append_c(out, '{'), line, members, problem) ||
        (members[ORIGINAL].data && !restore_original(members, problem)))
        return false;

    bool erased = text_is(members[ERASED], "true");
    bool own = text_is(members[TEST], "true") || starts_with(members[TYPE], "\"" OWN_TYPE_PREFIX);
    playback->erased += erased;
    playback->own += own && !erased;
    if (erased || own)
        return true;

    for (int i = PAYLOAD; i < MEMBERS; i++)
        if (members[i].data)
            emit_raw(out, member_names[i], members[i].data, members[i].size);
    if (!members[KEY].data)
        emit_key(playback, out, line, members[ID]);
    g_string_append_len(batch, out->str, (gssize)out->len);
    g_string_append(batch, "}\n");
    return true;
}
