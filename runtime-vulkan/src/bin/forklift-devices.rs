//! Lists the devices that a program would offload to, by their OpenMP numbers.

use std::process::ExitCode;

fn main() -> ExitCode {
    match forklift_vulkan::device_names() {
        Ok(names) => {
            for (number, name) in names.iter().enumerate() {
                println!("{number}: {name}");
            }
            ExitCode::SUCCESS
        }
        Err(reason) => {
            eprintln!("{reason}");
            ExitCode::FAILURE
        }
    }
}
