#include "cli/compare/chart.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

// Lengths are in points. A small chart fills one column of a two-column paper.
enum { FONT = 9, LINE = 13, MARGIN = 6, TICK = 3, KEY = 22, BAR = 9, MOST_MARKED = 40 };
enum { PLOT_HEIGHT = 130, LEAST_WIDTH = 210, LINES_WIDTH = 280, SLANT_DEGREES = 35 };

// Okabe and Ito's colours, with light beside dark.
static const char *const FILLS[] = {"#dddddd", "#0072b2", "#e69f00", "#222222",
                                    "#56b4e9", "#d55e00", "#f0e442", "#009e73"};
static const char *const STROKES[] = {"#0072b2", "#d55e00", "#000000", "#009e73",
                                      "#cc79a7", "#e69f00", "#56b4e9"};
// No two of these lists are of one length, so their combinations are slow to repeat.
static const char *const HATCHES[] = {"",
                                      "",
                                      "M-1 1l2-2M0 4l4-4M3 5l2-2",
                                      "",
                                      "M0 2h4",
                                      "M-1 3l2 2M0 0l4 4M3-1l2 2",
                                      "M1.5 2h1",
                                      "M0 0l4 4M0 4l4-4",
                                      "M2 0v4"};
static const char *const DASHES[] = {"none", "5 2", "1.5 1.5", "6 2 1.5 2"};
static const char *const MARKERS[] = {"m-2.2 0a2.2 2.2 0 1 0 4.4 0a2.2 2.2 0 1 0-4.4 0",
                                      "m-2-2h4v4h-4z", "m0-2.8l2.6 4.6h-5.2z",
                                      "m0-2.8l2.8 2.8l-2.8 2.8l-2.8-2.8z", "m0 2.8l2.6-4.6h-5.2z"};

typedef struct {
    const Chart *chart;
    FILE *file;
    double left, top, width, height; // of the plot
    double page_width, page_height;
    double step, most; // of the vertical axis
    double widest_tick, widest_name;
    bool slanted, logarithmic;
} Layout;

// An upper estimate, since the reader's font is not known.
static double text_width(const char *text)
{
    double ems = 0;
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        if (*c >= 0x80)
            ems += *c >= 0xc0 ? 1.05 : 0;
        else if (strchr("mwMW@%", *c))
            ems += 1;
        else if (strchr(" .,:;'ijlft()[]-/", *c))
            ems += 0.38;
        else
            ems += islower(*c) || isdigit(*c) ? 0.63 : 0.82;
    }
    return ems * FONT;
}

static void put_text(FILE *file, double x, double y, const char *anchor, int degrees,
                     const char *text)
{
    fprintf(file, "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"%s\"", x, y, anchor);
    if (degrees)
        fprintf(file, " transform=\"rotate(%d %.1f %.1f)\"", -degrees, x, y);
    fputc('>', file);
    for (const char *c = text; *c; c++) {
        const char *entity = *c == '<' ? "&lt;" : *c == '>' ? "&gt;" : *c == '&' ? "&amp;" : NULL;
        if (entity)
            fputs(entity, file);
        else
            fputc((unsigned char)*c < ' ' ? ' ' : *c, file);
    }
    fputs("</text>\n", file);
}

static void put_line(FILE *file, double x, double y, double across, double down, const char *style)
{
    fprintf(file, "<path d=\"M%.1f %.1fl%.1f %.1f\" %s/>\n", x, y, across, down, style);
}

// The least of 1, 2 or 5 times a power of ten that covers the span in six steps.
static double round_step(double span)
{
    double power = pow(10, floor(log10(span / 6)));
    double least = span / 6 / power;
    return power * (least <= 1 ? 1 : least <= 2 ? 2 : least <= 5 ? 5 : 10);
}

static void tick_text(const Layout *layout, int tick, char text[32])
{
    if (layout->most >= 1e6 || layout->step < 1e-4)
        snprintf(text, 32, "%g", tick * layout->step);
    else
        snprintf(text, 32, "%.*f", (int)fmax(0, ceil(-log10(layout->step) - 1e-9)),
                 tick * layout->step);
}

static int tick_count(const Layout *layout)
{
    return (int)lround(layout->most / layout->step);
}

static double y_of(const Layout *layout, double value)
{
    return layout->top + layout->height * (1 - fmax(value, 0) / layout->most);
}

static double x_of(const Layout *layout, unsigned place)
{
    const ChartPlace *places = layout->chart->places.items;
    unsigned count = layout->chart->places.count;
    if (!layout->chart->x_label)
        return layout->left + layout->width * (place + 0.5) / count;
    double least = places[0].x;
    double most = places[count - 1].x;
    double along = layout->logarithmic ? log(places[place].x / least) / log(most / least)
                                       : (places[place].x - least) / (most - least);
    return layout->left + MARGIN + (layout->width - 2 * MARGIN) * along;
}

static void put_bar(FILE *file, unsigned curve, double x, double y, double width, double height)
{
    fprintf(file,
            "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" fill=\"url(#fill%u)\" "
            "stroke=\"black\" stroke-width=\"0.5\"/>\n",
            x, y, width, height, curve);
}

static void put_marker(FILE *file, unsigned curve, double x, double y)
{
    const char *colour = STROKES[curve % COUNT_OF(STROKES)];
    fprintf(file, "<path d=\"M%.1f %.1f%s\" fill=\"%s\" stroke=\"%s\" stroke-width=\"0.8\"/>\n", x,
            y, MARKERS[curve % COUNT_OF(MARKERS)], curve % 2 ? "white" : colour, colour);
}

// The caller writes the path's steps, and ends the element.
static void open_curve(FILE *file, unsigned curve)
{
    fprintf(file,
            "<path fill=\"none\" stroke=\"%s\" stroke-width=\"1.2\" stroke-dasharray=\"%s\" d=\"",
            STROKES[curve % COUNT_OF(STROKES)], DASHES[curve % COUNT_OF(DASHES)]);
}

// Returns its height. With no file, it only measures.
static double put_legend(const Layout *layout, FILE *file)
{
    double x = layout->left;
    double y = MARGIN + FONT / 2.0;
    for (unsigned i = 0; i < layout->chart->curves.count; i++) {
        const char *name = layout->chart->curves.items[i].name;
        double key = layout->chart->x_label ? KEY : BAR + 4;
        if (i && x + key + text_width(name) > layout->page_width - MARGIN) {
            x = layout->left;
            y += LINE;
        }
        if (file && layout->chart->x_label) {
            open_curve(file, i);
            fprintf(file, "M%.1f %.1fh%.1f\"/>\n", x, y, key - 4);
            put_marker(file, i, x + key / 2 - 2, y);
        } else if (file) {
            put_bar(file, i, x, y - BAR / 2.0, BAR, BAR);
        }
        if (file)
            put_text(file, x + key, y + FONT / 3.0, "start", 0, name);
        x += key + text_width(name) + MARGIN;
    }
    return y + LINE;
}

static void choose_scales(Layout *layout)
{
    const Chart *chart = layout->chart;
    double highest = chart->marks_one;
    EACH (curve, chart->curves)
        for (unsigned i = 0; i < chart->places.count; i++)
            if (isfinite(curve->values[i]))
                highest = fmax(highest, curve->values[i]);
    highest = highest > 0 ? highest * 1.02 : 1;
    layout->step = round_step(highest);
    layout->most = layout->step * ceil(highest / layout->step);

    // Values that double, or the like, have their middle one nearer the geometric mean of the ends.
    const ChartPlace *places = chart->places.items;
    unsigned last = chart->places.count - 1;
    double middle = (places[last / 2].x + places[(last + 1) / 2].x) / 2;
    layout->logarithmic = places[0].x > 0 && fabs(middle - sqrt(places[0].x * places[last].x)) <
                                                 fabs(middle - (places[0].x + places[last].x) / 2);
}

static Layout lay_out(const Chart *chart, FILE *file)
{
    Layout layout = {chart, file, .height = fmax(PLOT_HEIGHT, text_width(chart->y_label))};
    choose_scales(&layout);
    for (int tick = 0; tick <= tick_count(&layout); tick++) {
        char text[32];
        tick_text(&layout, tick, text);
        layout.widest_tick = fmax(layout.widest_tick, text_width(text));
    }
    layout.left = MARGIN + LINE + layout.widest_tick + 3 * TICK;
    double longest = 0;
    EACH (place, chart->places)
        longest = fmax(longest, text_width(place->name));
    layout.widest_name = longest;
    double below = TICK + LINE;
    if (chart->x_label) {
        layout.width = fmax(LINES_WIDTH, text_width(chart->x_label));
        layout.left = fmax(layout.left, longest / 2);
        below += LINE;
    } else {
        double group = fmax(2 * LINE, BAR * (chart->curves.count + 1.0));
        group = fmax(group, (double)LEAST_WIDTH / chart->places.count);
        layout.slanted = longest > 1.25 * group;
        layout.width = (layout.slanted ? group : fmax(group, longest)) * chart->places.count;
    }
    if (layout.slanted) {
        double angle = SLANT_DEGREES * M_PI / 180;
        below += longest * sin(angle);
        for (unsigned i = 0; i < chart->places.count; i++)
            layout.left += fmax(0, MARGIN + text_width(chart->places.items[i].name) * cos(angle) -
                                       x_of(&layout, i));
    }
    layout.page_width = layout.left + layout.width + fmax(MARGIN, chart->x_label ? longest / 2 : 0);
    EACH (curve, chart->curves)
        layout.page_width =
            fmax(layout.page_width, layout.left + KEY + text_width(curve->name) + MARGIN);
    layout.top = put_legend(&layout, NULL);
    layout.page_height = layout.top + layout.height + below + MARGIN;
    return layout;
}

#define AXIS "stroke=\"black\" stroke-width=\"0.7\""

static void put_vertical_axis(const Layout *layout)
{
    FILE *file = layout->file;
    for (int tick = 0; tick <= tick_count(layout); tick++) {
        char text[32];
        tick_text(layout, tick, text);
        double y = y_of(layout, tick * layout->step);
        put_line(file, layout->left, y, layout->width, 0, "stroke=\"#ddd\" stroke-width=\"0.5\"");
        put_line(file, layout->left, y, -TICK, 0, AXIS);
        put_text(file, layout->left - 2 * TICK, y + FONT / 3.0, "end", 0, text);
    }
    if (layout->chart->marks_one)
        put_line(file, layout->left, y_of(layout, 1), layout->width, 0,
                 "stroke=\"#555\" stroke-width=\"0.6\"");
    put_line(file, layout->left, layout->top, 0, layout->height, AXIS);
    put_text(file, layout->left - 3 * TICK - MARGIN / 2.0 - layout->widest_tick,
             layout->top + layout->height / 2, "middle", 90, layout->chart->y_label);
}

static void put_horizontal_axis(const Layout *layout)
{
    const Chart *chart = layout->chart;
    FILE *file = layout->file;
    double bottom = layout->top + layout->height;
    double free_from = 0;
    put_line(file, layout->left, bottom, layout->width, 0, AXIS);
    for (unsigned i = 0; i < chart->places.count; i++) {
        const ChartPlace *place = &chart->places.items[i];
        double x = x_of(layout, i);
        double half = layout->widest_name / 2;
        if (place->is_apart)
            put_line(file, x - layout->width / chart->places.count / 2, layout->top, 0,
                     layout->height, "stroke=\"#555\" stroke-width=\"0.5\" stroke-dasharray=\"2\"");
        if (chart->x_label && x - half < free_from)
            continue;
        free_from = x + half + TICK;
        put_line(file, x, bottom, 0, TICK, AXIS);
        if (layout->slanted)
            put_text(file, x + TICK, bottom + TICK + FONT, "end", SLANT_DEGREES, place->name);
        else
            put_text(file, x, bottom + LINE, "middle", 0, place->name);
    }
    if (chart->x_label)
        put_text(file, layout->left + layout->width / 2, bottom + 2 * LINE + 1, "middle", 0,
                 chart->x_label);
}

static void put_bars(const Layout *layout, unsigned curve)
{
    const Chart *chart = layout->chart;
    fprintf(layout->file,
            "<defs><pattern id=\"fill%u\" width=\"4\" height=\"4\" patternUnits=\"userSpaceOnUse\">"
            "<path d=\"M-1-1h6v6h-6z\" fill=\"%s\"/>",
            curve, FILLS[curve % COUNT_OF(FILLS)]);
    const char *hatch = HATCHES[curve % COUNT_OF(HATCHES)];
    if (*hatch)
        fprintf(layout->file, "<path d=\"%s\" stroke=\"black\" stroke-width=\"0.5\"/>", hatch);
    fputs("</pattern></defs>\n", layout->file);

    double width = fmin(2 * BAR, layout->width / chart->places.count / (chart->curves.count + 1));
    for (unsigned i = 0; i < chart->places.count; i++) {
        double value = chart->curves.items[curve].values[i];
        double x = x_of(layout, i) + width * (curve - chart->curves.count / 2.0);
        if (isfinite(value))
            put_bar(layout->file, curve, x, y_of(layout, value), width,
                    y_of(layout, 0) - y_of(layout, value));
        else // so that a missing bar is not read as zero
            put_text(layout->file, x + width / 2, y_of(layout, 0) - TICK, "middle", 0, "×");
    }
}

static void put_curve(const Layout *layout, unsigned curve)
{
    const double *values = layout->chart->curves.items[curve].values;
    unsigned count = layout->chart->places.count;
    open_curve(layout->file, curve);
    for (unsigned i = 0; i < count; i++)
        if (isfinite(values[i]))
            fprintf(layout->file, "%c%.1f %.1f", i && isfinite(values[i - 1]) ? 'L' : 'M',
                    x_of(layout, i), y_of(layout, values[i]));
    fputs("\"/>\n", layout->file);
    for (unsigned i = 0; i < count; i += count / MOST_MARKED + 1)
        if (isfinite(values[i]))
            put_marker(layout->file, curve, x_of(layout, i), y_of(layout, values[i]));
}

void write_chart(const Chart *chart, FILE *file)
{
    Layout layout = lay_out(chart, file);
    double width = ceil(layout.page_width);
    double height = ceil(layout.page_height);
    fprintf(file,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%.0fpt\" height=\"%.0fpt\" "
            "viewBox=\"0 0 %.0f %.0f\" font-family=\"Helvetica, Arial, sans-serif\" "
            "font-size=\"%d\">\n<rect width=\"%.0f\" height=\"%.0f\" fill=\"white\"/>\n",
            width, height, width, height, FONT, width, height);
    put_vertical_axis(&layout);
    for (unsigned i = 0; i < chart->curves.count; i++)
        (chart->x_label ? put_curve : put_bars)(&layout, i);
    put_horizontal_axis(&layout);
    put_legend(&layout, file);
    fputs("</svg>\n", file);
}
