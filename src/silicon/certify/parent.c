/* A steady beat lets the parent notice Ctrl-C and a hung engine, and lets this process notice that the parent died. */
#include "base/clock.h"
#include "base/stream.h"
#include "silicon/certify/exam.h"

#define BEAT_NS 250000000
#define SAMPLE_MS 2000
#define LEAST_WORK 256

static struct {
    uv_mutex_t lock;
    uv_cond_t closing;
    uv_thread_t beater;
    bool open;
} channel;

static void write_line(const char *json) {
    char *line = xformat("\n" EXAM_MARK "%s\n", json);
    if (stream_write(STREAM_OUTPUT, line, strlen(line)) < 0)
        _Exit(1);
    free(line);
}

static void beat(void *unused) {
    (void)unused;
    uv_mutex_lock(&channel.lock);
    while (channel.open)
        if (uv_cond_timedwait(&channel.closing, &channel.lock, BEAT_NS) != 0)
            write_line("{}");
    uv_mutex_unlock(&channel.lock);
}

void parent_connect(void) {
    channel.open = true;
    if (uv_mutex_init(&channel.lock) || uv_cond_init(&channel.closing) || uv_thread_create(&channel.beater, beat, NULL))
        abort();
}

void parent_disconnect(void) {
    uv_mutex_lock(&channel.lock);
    channel.open = false;
    uv_cond_signal(&channel.closing);
    uv_mutex_unlock(&channel.lock);
    uv_thread_join(&channel.beater);
}

void parent_tell(json_t *message) {
    buffer text = {0};
    json_append_to(&text, message, JSON_COMPACT);
    uv_mutex_lock(&channel.lock);
    write_line(buffer_text(&text));
    uv_mutex_unlock(&channel.lock);
    buffer_free(&text);
    json_decref(message);
}

void exam_advance(exam *run, double tokens) {
    double now = clock_ms();
    run->tokens_done += tokens;
    double done = run->work_done + run->step_work * MIN(run->tokens_done / MAX(run->step_tokens, 1), 1);
    double left_ms = done < LEAST_WORK ? -1 : (now - run->began_ms) / done * MAX(run->work_total - done, 0);
    parent_tell(json_pack("{s:f, s:f}", "fraction", done / MAX(run->work_total, 1), "left_ms", left_ms));
    if (now - run->sampled_ms > SAMPLE_MS) {
        sensors_sample(&run->sensors);
        run->sampled_ms = now;
    }
}
