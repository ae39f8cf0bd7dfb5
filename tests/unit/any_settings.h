// Configurations drawn from every parameter's whole range, valid and not.
#ifndef TESTS_ANY_SETTINGS_H
#define TESTS_ANY_SETTINGS_H

#include "rig.h"

typedef struct {
    const char *preset;
    Words settings;      // each KEY=VALUE
    const char *culprit; // if they are not valid: a key that the refusal has to name
} DrawnSettings;

// About a quarter are spoilt, by a misspelt key, a bad value or a conflict. Other settings that
// would be refused are left out, and each of those refusals is expected to name its key.
DrawnSettings draw_settings(uint64_t seed);
// NULL if they are refused.
Config *config_from(const DrawnSettings *drawn, Error *error);
bool blames(const char *message, const char *key);
bool names_any_key(const char *message);

#endif
