// An OMPT tool that counts the events of each kind. Counts do not depend on timing, as orders would.
#include <omp-tools.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct tally {
  char event[64];
  int count;
} tallies[256];
static int kinds;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void count(const char *name, unsigned long kind, unsigned long detail) {
  char event[64];
  snprintf(event, sizeof event, "%s kind %#lx detail %lu", name, kind, detail);
  pthread_mutex_lock(&lock);
  int i = 0;
  while (i < kinds && strcmp(tallies[i].event, event)) i++;
  if (i == kinds) strcpy(tallies[kinds++].event, event);
  tallies[i].count++;
  pthread_mutex_unlock(&lock);
}

static int compare(const void *a, const void *b) { return strcmp(a, b); }

// Prints the events since the last call.
void report(const char *subject) {
  pthread_mutex_lock(&lock);
  qsort(tallies, kinds, sizeof *tallies, compare);
  for (int i = 0; i < kinds; i++) printf("%s: %s, %d times\n", subject, tallies[i].event, tallies[i].count);
  memset(tallies, 0, sizeof tallies);
  kinds = 0;
  pthread_mutex_unlock(&lock);
}

static void on_parallel_begin(ompt_data_t *task, const ompt_frame_t *frame, ompt_data_t *region,
                              unsigned threads, int flags, const void *code) {
  count("parallel", (unsigned)flags, threads);
}

static void on_parallel_end(ompt_data_t *region, ompt_data_t *task, int flags, const void *code) {
  count("parallel end", (unsigned)flags, 0);
}

static void on_work(ompt_work_t kind, ompt_scope_endpoint_t endpoint, ompt_data_t *region,
                    ompt_data_t *task, uint64_t iterations, const void *code) {
  if (endpoint == ompt_scope_begin) count("work", kind, iterations);
  else count("work end", kind, 0);
}

// A worker reports the end of a region's last barrier only when it next wakes, so ends are left out.
static void on_sync_region(ompt_sync_region_t kind, ompt_scope_endpoint_t endpoint,
                           ompt_data_t *region, ompt_data_t *task, const void *code) {
  if (endpoint == ompt_scope_begin) count("sync", kind, 0);
}

static void on_task_create(ompt_data_t *parent, const ompt_frame_t *frame, ompt_data_t *task,
                           int flags, int has_dependences, const void *code) {
  count("task", (unsigned)flags, has_dependences);
}

static void on_task_schedule(ompt_data_t *prior, ompt_task_status_t status, ompt_data_t *next) {
  if (status == ompt_task_complete) count("task end", 0, 0);
}

static void on_dependences(ompt_data_t *task, const ompt_dependence_t *list, int length) {
  for (int i = 0; i < length; i++) count("dependences", list[i].dependence_type, length);
}

static void on_mutex_acquired(ompt_mutex_t kind, ompt_wait_id_t id, const void *code) {
  count("mutex", kind, 0);
}

static void on_masked(ompt_scope_endpoint_t endpoint, ompt_data_t *region, ompt_data_t *task,
                      const void *code) {
  count("masked", endpoint, 0);
}

static int initialize(ompt_function_lookup_t lookup, int device, ompt_data_t *data) {
  ompt_set_callback_t set = (ompt_set_callback_t)lookup("ompt_set_callback");
#define WATCH(event) set(ompt_callback_##event, (ompt_callback_t)on_##event)
  WATCH(parallel_begin);
  WATCH(parallel_end);
  WATCH(work);
  WATCH(sync_region);
  WATCH(task_create);
  WATCH(task_schedule);
  WATCH(dependences);
  WATCH(mutex_acquired);
  WATCH(masked);
  return 1;
}

static void finalize(ompt_data_t *data) {}

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime) {
  static ompt_start_tool_result_t tool = {initialize, finalize};
  return &tool;
}
