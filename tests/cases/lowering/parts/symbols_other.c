int overridden(void) { return 2; }
int overridden_value = 2;
int shared_inline(int x) { return x + 1; }
_Thread_local int other_thread_local = 9;
int linker_name(void);
int call_by_linker_name(void) { return linker_name(); }
