/* A mistyped override defines a new name, and the model would be built as if it were not there. So
 * a name that nothing mentions is a mistake. Mentions are looked for in the text of every file,
 * overridden entries too, so that neither an override nor a setting's value makes a name unused. */
#include "ir/front/scope.h"

#include <ctype.h>

static bool in_name(char c) { return isalnum((uint8_t)c) || c == '_'; }

static bool has_word(const char *text, const char *word) {
    for (const char *at = text; (at = strstr(at, word)); at++)
        if ((at == text || !in_name(at[-1])) && !in_name(at[strlen(word)])) return true;
    return false;
}

static bool is_mentioned(const FncSources *sources, const FncYaml *key, const char *name) {
    FNC_EACH(entry, sources->entries) {
        if (entry->key == key) continue;
        const char *arguments = entry->key ? strchr(entry->key->text, '(') : NULL;
        if ((arguments && has_word(arguments, name)) ||
            (entry->value->text && has_word(entry->value->text, name)))
            return true;
    }
    return false;
}

static const char *name_in(FncArena *arena, const FncYaml *key) {
    return fnc_format(arena, "%.*s", (int)strcspn(key->text, "[( "), key->text);
}

static bool fail_unused(FncArena *arena, const FncYaml *section, const FncYaml *key,
                        FncError *err) {
    const char *name = name_in(arena, key);
    FncNames others = {0};
    FNC_EACH(item, section->items)
        if (item->key->at.file != key->at.file && !fnc_same(name_in(arena, item->key), name))
            FNC_PUSH(arena, others, name_in(arena, item->key));
    const char *guess = fnc_close_name(arena, name, others);
    return fnc_fail_at(err, key->at, "nothing uses '%s'; %s", name,
                       guess ? guess : "use it, or remove it");
}

bool fnc_check_used(FncArena *arena, const FncSources *sources, FncError *err) {
    /* An included file may offer values and layers that a model has no need of. */
    static const struct {
        const char *name;
        bool in_includes;
    } sections[] = {{"settings", true},
                    {"controls", true},
                    {"forcing", false},
                    {"layers", false},
                    {"values", false}};
    for (int i = 0; i < FNC_COUNT(sections) && fnc_yaml_get(sources->root, "include"); i++) {
        const FncYaml *section = fnc_yaml_get(sources->root, sections[i].name);
        if (!section) continue;
        FNC_EACH(item, section->items)
            if ((sections[i].in_includes || item->key->at.file == sources->root->at.file) &&
                !is_mentioned(sources, item->key, name_in(arena, item->key)))
                return fail_unused(arena, section, item->key, err);
    }
    return true;
}
