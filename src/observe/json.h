// The members of a JSON object. One that is missing, or of another type, is zero or empty.
#ifndef OBSERVE_JSON_H
#define OBSERVE_JSON_H

#include <jansson.h>

static inline double number_in(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static inline json_int_t whole_in(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static inline const char *text_in(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

#endif
