#include "exporters/page/html.h"

#include "exporters/page/assets.h"
#include "stackmerge/history/downsample.h"

#include <errno.h>
#include <stdlib.h>

// Three times the samples of the report that tests/bench/viewer.py times.
enum { MAX_SAMPLES = 300000 };

static void write_base64(FILE *out, const unsigned char *data, size_t size) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < size; at += 3) {
        uint32_t bits = 0;
        for (size_t i = 0; i < 3; i++)
            bits = bits << 8 | (at + i < size ? data[at + i] : 0);
        for (size_t i = 0; i < 4; i++)
            (void)putc_unlocked(at + i <= size ? digits[bits >> (18 - 6 * i) & 63] : '=', out);
    }
}

// The policy lets nothing run but the viewer's own script, and nothing be fetched but a live page's data.
static void write_start(FILE *out, bool live) {
    (void)fputs(HTML_START
                "<head>\n<meta charset=\"utf-8\">\n"
                "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; img-src data:; "
                "style-src 'unsafe-inline'; script-src 'sha256-",
                out);
    write_base64(out, viewer_script_sha256, sizeof viewer_script_sha256);
    (void)fprintf(
        out,
        "'%s\">\n<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
        "<link rel=\"icon\" href=\"data:,\">\n<title>cuflame</title>\n<style>\n%s</style>\n</head>\n<body "
        "aria-busy=\"true\">\n%s",
        live ? "; connect-src 'self'" : "", viewer_style, viewer_body);
}

static void write_end(FILE *out) {
    (void)fprintf(out, "<script type=\"module\">%s</script>\n</body>\n</html>\n", viewer_script);
}

// In base64, no name can end the element. Frees the data.
static void write_block(FILE *out, const char *name, struct bytes packed) {
    (void)fprintf(out, "<script type=\"text/plain\" id=\"packed-%s\">", name);
    write_base64(out, (const unsigned char *)packed.data, packed.size);
    (void)fputs("</script>\n", out);
    free(packed.data);
}

static int write_labelled(void *out, const struct profile *profile, const struct page *page) {
    struct profile *outline = downsample_new(profile, &(struct downsample_shape){.max_samples = MAX_SAMPLES});
    struct bytes packed;
    int result = outline ? page_data_pack(&packed, outline, page) : -ENOMEM;
    if (result == 0) {
        write_start(out, false);
        write_block(out, "page", packed);
    }
    bool has_kinds = !profile_has_metric(profile, METRIC_FOLDED); // or else all views are the same
    for (enum view_kind frames = 0; frames < VIEW_KINDS && result == 0 && has_kinds; frames++) {
        if (frames != page->reading.frames &&
            (result = page_data_pack_view(&packed, outline, page, frames)) == 0)
            write_block(out, view_kind_names[frames], packed);
    }
    if (result == 0)
        write_end(out);
    profile_free(outline);
    return result;
}

// The phases are found while the profile still has all its detail.
int html_write(FILE *out, const struct profile *profile, const struct page *page) {
    return page_write_with_phases(write_labelled, out, profile, page);
}

void html_write_live(FILE *out, bool has_jobs) {
    write_start(out, true);
    if (has_jobs)
        (void)fputs("<template id=\"has-jobs\"></template>\n", out);
    write_end(out);
}
