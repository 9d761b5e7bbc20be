//! Tells a package such as `forklift-optimise-138` which releases of Cranelift its own includes.

/// The packages for this release have no number, and no build script.
const FIRST: u32 = 135;

fn main() {
    let number = env!("CARGO_PKG_NAME").rsplit('-').next();
    let number = number.and_then(|number| number.parse().ok());
    for release in FIRST + 1..=number.expect("the package's name ends in a number") {
        println!("cargo::rustc-cfg=cranelift_since=\"{release}\"");
    }
    println!("cargo::rerun-if-changed=Cargo.toml");
}
