//! Links forkcc at a fixed address, as gcc is: relocating it takes a twentieth of a small compile.

fn main() {
    let is = |key: &str, value: &str| std::env::var(key).is_ok_and(|found| found == value);
    if is("CARGO_CFG_TARGET_OS", "linux") && is("CARGO_CFG_TARGET_ENV", "gnu") {
        println!("cargo::rustc-link-arg-bin=forkcc=-no-pie");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
