#include "runtime/eval/plot.h"

#include <math.h>

/* Pixels. LETTER is a generous width of one. */
enum { MARGIN = 16, TOP = 64, ROW = 20, BAR = 14, PANEL = 300, GAP = 70, LETTER = 8 };

typedef struct {
    int left;
    double scale; /* pixels in a ms */
} Axis;

/* XML has no way to write a control character, U+FFFE or U+FFFF. */
static void print_text(FILE *out, double x, int y, const char *attributes, const char *text) {
    fprintf(out, "<text x='%.1f' y='%d'%s>", x, y, attributes);
    for (; *text; text++) {
        if (fnc_after(text, "\xef\xbf\xbe") || fnc_after(text, "\xef\xbf\xbf")) {
            fputc('?', out);
            text += 2;
        } else if (strchr("<>&", *text)) {
            fprintf(out, "&#%d;", *text);
        } else {
            fputc((uint8_t)*text < ' ' ? '?' : *text, out);
        }
    }
    fputs("</text>\n", out);
}

static bool starts_group(const FncPlot *plot, const FncBar *bar) {
    return bar == plot->bars.at || !fnc_same(bar->group, bar[-1].group);
}

/* Okabe and Ito's colours, which the colour-blind can tell apart. */
static const char *colour_of(const FncPlot *plot, const FncBar *bar) {
    static const char *const colours[] = {"#0072b2", "#e69f00", "#009e73", "#cc79a7",
                                          "#56b4e9", "#d55e00", "#f0e442", "#999999"};
    int first = 0;
    while (!fnc_same(plot->bars.at[first].series, bar->series)) first++;
    return colours[first % FNC_COUNT(colours)];
}

static Axis print_axis(FILE *out, const FncPlot *plot, int panel, int left, int bottom) {
    double most = 1e-6;
    FNC_EACH(bar, plot->bars) most = fmax(most, bar->times[panel].most);
    double unit = pow(10, floor(log10(most / 5))), wanted = most / 5 / unit;
    double tick = unit * (wanted <= 2 ? 2 : wanted <= 5 ? 5 : 10);
    int ticks = (int)ceil(most / tick);
    print_text(out, left, TOP - 12, " font-weight='bold'", plot->panels[panel]);
    for (int i = 0; i <= ticks; i++) {
        int x = left + PANEL * i / ticks;
        fprintf(out, "<path d='M%d %dV%d' stroke='#ddd'/>", x, TOP + ROW - 4, bottom);
        fprintf(out, "<text x='%d' y='%d' text-anchor='middle'>%g</text>\n", x, bottom + BAR,
                i * tick);
    }
    return (Axis){left, PANEL / (ticks * tick)};
}

static void print_bar(FILE *out, Axis axis, int y, FncTimes times, const char *colour) {
    double least = axis.left + times.least * axis.scale, most = axis.left + times.most * axis.scale;
    fprintf(out, "<rect x='%d' y='%d' width='%.1f' height='%d' fill='%s'/>", axis.left, y,
            times.median * axis.scale, BAR, colour);
    fprintf(out, "<path d='M%.1f %dH%.1f' stroke='black'/>", least, y + BAR / 2, most);
    fprintf(out, "<text x='%.1f' y='%d'>%.4g</text>\n", most + 5, y + BAR - 3, times.median);
}

void fnc_print_plot(FILE *out, const FncPlot *plot) {
    int bottom = TOP, left = 0, width = MARGIN + LETTER * (int)strlen(plot->title);
    FNC_EACH(bar, plot->bars) {
        bottom += ROW * (1 + starts_group(plot, bar));
        left = FNC_MAX(left, 2 * MARGIN + LETTER * (int)strlen(bar->series));
        width = FNC_MAX(width, MARGIN + LETTER * (int)strlen(bar->group));
    }
    fprintf(out,
            "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' "
            "font-family='sans-serif' font-size='12'>\n"
            "<rect width='100%%' height='100%%' fill='white'/>\n",
            FNC_MAX(width, left + 2 * (PANEL + GAP)), bottom + 2 * MARGIN);
    print_text(out, MARGIN, 24, " font-size='14'", plot->title);
    Axis axes[2];
    for (int i = 0; i < 2; i++)
        axes[i] = print_axis(out, plot, i, left + i * (PANEL + GAP), bottom);
    int y = TOP;
    FNC_EACH(bar, plot->bars) {
        if (starts_group(plot, bar)) {
            print_text(out, MARGIN, y + BAR - 1, " font-weight='bold'", bar->group);
            y += ROW;
        }
        print_text(out, left - 6, y + BAR - 3, " text-anchor='end'", bar->series);
        for (int i = 0; i < 2; i++) print_bar(out, axes[i], y, bar->times[i], colour_of(plot, bar));
        y += ROW;
    }
    fputs("</svg>\n", out);
}
