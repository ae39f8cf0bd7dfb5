// Reads back what --stats wrote.
#include "cli/cli.h"

json_t *parse_stats(const char *path, const char *text)
{
    json_error_t problem;
    json_t *stats = json_loads(text, 0, &problem);
    if (!stats)
        refuse("%s:%d: not valid JSON: %s", path, problem.line, problem.text);
    const json_t *format = json_object_get(stats, "format");
    if (json_is_integer(format) && json_integer_value(format) != STATS_FORMAT)
        refuse("%s has format %" JSON_INTEGER_FORMAT ", and this simtlab reads format %d", path,
               json_integer_value(format), STATS_FORMAT);
    if (!json_is_integer(format) || !json_is_object(json_object_get(stats, "total")))
        refuse("%s is not what 'simtlab run --stats' writes: it has no format or no total", path);
    return stats;
}
