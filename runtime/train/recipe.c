#include "runtime/train/recipe.h"

#include <math.h>

#define ENTRY(name) #name, offsetof(FncRecipe, name)
static const struct {
    const char *name;
    size_t offset;
    double usual, least, most;
    bool whole;
} entries[] = {
    {ENTRY(steps), 10000, 0, 1e9, true},          {ENTRY(window), 2, 1, 64, true},
    {ENTRY(rate), 1.5e-3, 0, 10, false},          {ENTRY(warmup), 100, 0, 1e9, true},
    {ENTRY(final_rate), 0.02, 0, 1, false},       {ENTRY(beta1), 0.9, 0, 0.999999, false},
    {ENTRY(beta2), 0.98, 0, 0.999999, false},     {ENTRY(epsilon), 1e-8, 1e-30, 1, false},
    {ENTRY(decay), 0.01, 0, 10, false},           {ENTRY(clip), 1, 1e-30, 1e30, false},
    {ENTRY(pushforward_after), 1, 0, 1, false},   {ENTRY(pushforward_steps), 8, 1, 1000, true},
    {ENTRY(pushforward_rate), 0.5, 0, 10, false}, {ENTRY(fp32), 0, 0, 1, true},
};

bool fnc_read_recipe(const FncModel *model, FncRecipe *recipe, FncError *err) {
    const char *names[FNC_COUNT(entries)];
    for (int i = 0; i < FNC_COUNT(entries); i++) {
        names[i] = entries[i].name;
        *(double *)((char *)recipe + entries[i].offset) = entries[i].usual;
    }
    FNC_EACH(setting, model->training) {
        int i = fnc_find_name(names, FNC_COUNT(names), setting->name);
        double value = setting->value;
        if (i < 0)
            return fnc_fail_at(
                err, setting->at, "unknown training entry '%s'; %s", setting->name,
                fnc_suggest(model->graph->arena, setting->name, names, FNC_COUNT(names)));
        if (!(value >= entries[i].least && value <= entries[i].most) ||
            (entries[i].whole && value != floor(value)))
            return fnc_fail_at(err, setting->at, "'%s' is %g; give a %snumber from %g to %g",
                               setting->name, value, entries[i].whole ? "whole " : "",
                               entries[i].least, entries[i].most);
        *(double *)((char *)recipe + entries[i].offset) = value;
    }
    return true;
}

double fnc_rate_at(const FncRecipe *recipe, int64_t step) {
    /* A short run would otherwise end before it warmed up. */
    double warmup = fmin(recipe->warmup, floor(recipe->steps / 4));
    if ((double)step < warmup) return recipe->rate * (double)(step + 1) / warmup;
    double done = ((double)step - warmup) / fmax(recipe->steps - 1 - warmup, 1);
    return recipe->rate *
           (recipe->final_rate + (1 - recipe->final_rate) * (1 + cos(M_PI * done)) / 2);
}
