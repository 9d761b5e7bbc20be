/* Obeys OpenACC's environment variables. forkcc links this into each program or shared library that
   has OpenACC and a device. It includes no header, as a link must work without any. */

char *getenv(const char *);
int sscanf(const char *, const char *, ...);
int sprintf(char *, const char *, ...);
int dprintf(int, const char *, ...);
int strcasecmp(const char *, const char *);
void exit(int);
int omp_get_num_devices(void);
void omp_set_default_device(int);
void kmp_set_defaults(const char *);

/* A library that is loaded later must not undo what the program has chosen since. */
__attribute__((weak)) int __forkcc_openacc_environment_is_read;

static void refuse(const char *variable, const char *wanted) {
  dprintf(2, "%s=%s: expected %s\n", variable, getenv(variable), wanted);
  exit(1);
}

/* An empty variable counts as unset. */
static const char *setting(const char *variable) {
  const char *text = getenv(variable);
  return text && *text ? text : 0;
}

static int names_host(const char *type) {
  char word[16], rest;
  if (sscanf(type, "%15s %c", word, &rest) != 1) *word = 0;
  if (!strcasecmp(word, "host")) return 1;
  if (strcasecmp(word, "not_host") && strcasecmp(word, "default"))
    refuse("ACC_DEVICE_TYPE", "host, not_host or default");
  return 0;
}

/* It runs after the devices are registered, and before the program's own constructors. */
__attribute__((constructor(100))) static void read_environment(void) {
  if (__forkcc_openacc_environment_is_read++) return;
  if (setting("ACC_PROFLIB")) dprintf(2, "ACC_PROFLIB is not supported: use a tool for OMPT\n");
  const char *type = setting("ACC_DEVICE_TYPE"), *text = setting("ACC_DEVICE_NUM");
  if (!type && !text) return;

  int devices = omp_get_num_devices(), number = 0;
  int is_host = (type && names_host(type)) || !devices;
  char rest, assignment[40];
  if (text && (sscanf(text, "%9d %c", &number, &rest) != 1 || number < 0 ||
               number >= (is_host ? 1 : devices)))
    refuse("ACC_DEVICE_NUM", "the number of a device, counted from 0");

  /* OpenMP numbers the host after the devices. */
  if (is_host) number = devices;
  /* The first call is for the threads that the program starts, and the second for this one. */
  sprintf(assignment, "OMP_DEFAULT_DEVICE=%d", number);
  kmp_set_defaults(assignment);
  omp_set_default_device(number);
}
