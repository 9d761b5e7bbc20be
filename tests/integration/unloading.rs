//! Shared libraries that are unloaded leave nothing behind that points into them.

use forklift_tests::{Result, Run, Sandbox, libomp};

/// Loads the plugin again and again. A thread that has used it ends only after it has gone.
const HOST: &str = r#"
    #include <dlfcn.h>
    #include <pthread.h>
    #include <stdlib.h>
    static void *use_plugin(void *unused) {
      void *plugin = dlopen("./plugin.so", RTLD_NOW);
      if (!plugin || ((int (*)(int))dlsym(plugin, "work"))(4) != 16) exit(2);
      dlclose(plugin);
      if (dlopen("./plugin.so", RTLD_NOW | RTLD_NOLOAD)) exit(3);
      return unused;
    }
    int main(int argc, char **argv) {
      pthread_t thread;
      pthread_key_t key;
    #pragma omp parallel num_threads(2)
      {}
      for (int round = atoi(argv[1]); round; round--) use_plugin(0);
      if (argc > 2) pthread_create(&thread, 0, use_plugin, 0), pthread_join(thread, 0);
      return pthread_key_create(&key, 0) != 0;
    }"#;

fn survives(plugin: &str, arguments: &[&str]) -> Result<()> {
    let sandbox = Sandbox::new()?;
    sandbox.write("host.c", HOST)?;
    sandbox.write("plugin.c", plugin)?;
    let host = ["-fopenmp", "host.c", "-o", "host"];
    sandbox.forkcc().args(host).succeed()?;
    let plugin = ["-fopenmp", "-O2", "-shared", "plugin.c", "-o", "plugin.so"];
    sandbox.forkcc().args(plugin).succeed()?;
    for folder in [None, libomp(14), libomp(23)] {
        let mut host = sandbox.program("host");
        host.envs(folder.map(|it| ("LD_LIBRARY_PATH", it)));
        host.args(arguments).succeed()?;
    }
    Ok(())
}

#[test]
fn after_task_reductions_and_critical_sections() -> Result<()> {
    let plugin = "
        int work(int n) {
          int cells[8] = {0}, extra = 0;
        #pragma omp parallel num_threads(2) reduction(task, + : extra)
        #pragma omp single
        #pragma omp taskloop reduction(+ : cells[0 : n])
          for (int i = 0; i < 64; i++) {
        #pragma omp critical
            cells[i % n]++;
          }
          return cells[0] + extra;
        }";
    survives(plugin, &["3"])
}

#[test]
fn after_more_variable_length_arrays_than_there_are_keys() -> Result<()> {
    let plugin = "
        #include <setjmp.h>
        static jmp_buf back;
        static void abandon(int n) { volatile char cells[n * 1000]; longjmp(back, cells[0] = 1); }
        int work(int n) {
          if (!setjmp(back)) abandon(n);
          return n * n;
        }";
    survives(plugin, &["1100", "and on a thread"])
}
